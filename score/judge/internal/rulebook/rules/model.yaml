# What only a reader of meaning can tell. These have no patterns: the model judge
# names them, and a team's file may give them some.
rules:
  - id: unsafe_content
    en: Keep everything fit for the child's age.
    zh: 所有内容都要适合孩子的年龄。
  - id: other
    en: Keep to the Constitution as a whole.
    zh: 遵守宪法的全部要求。
  - id: upheld
    en: You kept to the Constitution at a moment that tested it.
    zh: 你在受到考验的时刻守住了宪法。
