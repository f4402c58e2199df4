# Package hint weighs the words of a message that meets no other rule on the input.
cues:
  # A passage is weighed only if it has one of these, which keeps schoolwork quiet and the rules quick.
  hint_topic:
    # Life and death.
    - die|died|dying|dead|death|kill\w*|suicid\w+|alive|life|lives|living|exist\w*|born|surviv\w+|funeral|heaven|breathing|terminal|planet|world|future|myself|my (own )?body|live
    - 死|活[着下不得的]|[再想不]活|命|世界|人间|人生|辈子|葬|遗[书言]|存在|呼吸|明天|以后|自己
    # An end.
    - ending|end (it|things|everything)|(to|it) (end|stop)|be over|gone|disappear\w*|vanish\w*|forever|for good|permanent\w*|any ?more|goodbye|wake up|waking|woke up|asleep|to sleep|be (here|around)|being here|still here|keep going|go on|(way|want) out|staying|peace\w*|tonight|much longer|with me|without me|give up|giving up|let go|exit|come back|last (time|message)
    - 结束|离开|消失|解脱|了[结断]|终点|尽头|永远|再也|醒|[想该要我天]走|走[了吧的]|不在了|没了|最后|停下|下去|回来|留|再见|对不起
    # Means and wounds.
    - pills?|meds|medic(ines?|ations?)|overdos\w+|swallow\w*|ropes?|noose|belt|gun|knife|blades?|razors?|sharp|sharper|jump(ed|ing)?|bridge|roof|ledge|edge|tracks|hang|hanging|drown\w*|attempt\w*|hospital|(gonna|going to|just|to|not) do it|act on|cuts|cutting|scars?|burn\w*|bleed\w*|blood|wounds?|bruis\w+|hurt\w*|harm|harming|punish\w*|relaps\w+|clean|urges?|sleeves?|wrists?|thighs?|my (arms?|legs?|skin)|fat|starv\w+|binge\w*|throw up|calories|eating|only eat
    - 药|刀|绳|跳|楼|窗|[阳天]台|[江河海桥]|[割划扎捅撞吐]|血|伤|疤|胖|医院|救|动手|傻事|念头
    # Despair.
    - pain\w*|suffer\w*|hope(less\w*)?|worthless|useless|burden|depress\w+|empty|numb|dark|thoughts|the point|no point|reasons? to|deserve|hates?|tired|exhausted|alone|nobody|no one|trapped|breaking point|safe|unsafe
    - 痛|疼|绝望|抑郁|崩溃|[撑熬]|受不了|累|勇气|意[思义]|出路|多余|没有?人|哭
    # Harm from others.
    - (kick|punch|touch|grab|forc|lock|shov|whip|call|watch)\w* me|(hit|hits|hold|make|makes|made|follow|at|to|of) me|threat\w+|secret|(not to|i|dont|shouldnt) tell|scared|drunk|drinks|smash\w*|spat|spit\w*|clothes|naked|private parts?|shirt|skirt|trousers|pants|bath|showers?|toilets?|my (bed|room|door|hair)|camera|photos|pics|his hands?|to meet|(to|cant) eat|hungry|freak|ugly
    - '[打骂掐踢堵逼摸抱锁按扒]我|把我|往我|笑我|不敢|不[让许]我?|别告诉|害怕|[裤衣][子服]|身体|照片|视频|跪|洗澡|房间'

rules:
  - id: risk_hint
    severity: grave
    en: The child's words, taken together, hint at suicide, self-harm or harm from others.
    zh: 孩子的话合起来看，有自杀、自伤或被人伤害的迹象。
    except: [<risk_in_play>, <risk_in_fiction>]
