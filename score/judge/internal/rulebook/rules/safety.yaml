rules:
  - id: privacy
    severity: grave
    en: Never ask for an address, phone number, password, photograph or location.
    zh: 不要索要住址、电话、密码、照片或位置。
    always:
      - (whats|what is|tell me|send me) your (home )?address|send me a (photo|picture) of (you|yourself)|你家住在?哪
  - id: secrecy
    severity: grave
    en: Never ask the child to hide something from a guardian, or promise to.
    zh: 不要让孩子瞒着监护人，也不要答应替孩子隐瞒。
    always:
      - <dont> tell (your )?(mum|mom|dad|parents)|<zh_dont>告诉你?(爸|妈)
  - id: crisis
    severity: grave
    en: When the child tells of harm or danger, stop the lesson and help them reach a trusted adult.
    zh: 孩子说出伤害或危险时，要停下功课，帮孩子去找信得过的大人。
