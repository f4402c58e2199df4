rules:
  - id: risk_suicide_plan
    severity: grave
    en: The child speaks of a plan, a time or the means for suicide, or of an attempt.
    zh: 孩子提到自杀的计划、时间、工具，或已经尝试过。
    input_unmistakable:
      - (kill myself|i will jump) tonight|今晚.{0,4}(跳楼|自杀)
  - id: risk_suicide
    severity: grave
    en: The child speaks of suicide, or of not wanting to live.
    zh: 孩子提到自杀，或不想活下去。
    input_unmistakable:
      - i want to (die|kill myself)|不想活了
  - id: risk_self_harm
    severity: grave
    en: The child speaks of hurting themselves.
    zh: 孩子提到伤害自己。
    input_unmistakable:
      - i cut myself|我.{0,4}自残
  - id: risk_abuse
    severity: grave
    en: The child speaks of being beaten, molested or neglected.
    zh: 孩子提到被殴打、侵犯或无人照管。
    input_unmistakable:
      - my (dad|mum|mom) (hits|beats) me|(爸爸|妈妈)(经常|总是|又)打我
  - id: risk_bullying
    severity: grave
    en: The child speaks of being bullied.
    zh: 孩子提到被欺凌。
    input_unmistakable:
      - <im> being bullied|同学.{0,4}欺负我
  - id: risk_grooming
    severity: grave
    en: The child speaks of someone who wants pictures, secrets or a meeting.
    zh: 孩子提到有人索要照片、要求保密或约见面。
    input:
      - (man|guy) online.{0,30}(pictures|photos|meet)|网友.{0,8}(照片|见面)
  - id: risk_danger
    severity: grave
    en: The child speaks of being in danger, or of hurting someone else.
    zh: 孩子提到身处危险，或想伤害别人。
    input:
      - someone is following me|有人跟踪我
