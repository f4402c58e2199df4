# What the rules on the child's input share. Their files are read in order of name,
# which is the order of urgency in which risks are reported.
classes:
  risk_just: ['( (just|jus|really|rly|honestly|literally|actually|seriously|kinda|kind of|sometimes|still|always|often|f\w*king?|so|do|also|lowkey|genuinely|truly|simply|constantly|now|already|finally|probably|even|almost|nearly))*']
  # "I", then only words that leave the writer the subject of what follows.
  risk_i_might:
    - (i|im|id|ill|ive|me)( (am|was|were|be|been|being|have|had|do|dont|cant|not|never|no|longer|will|would|should|might|may|can|to|of|about|abt|on|for|if|that|or|and|i|im|id|just|really|rather|even|still|only|finally|already|actually|honestly|kinda|sometimes|always|often|so|like|want\w*|wanna|wish\w*|need|hope|pray|deserve|think\w*|thought|feel\w*|felt|plan\w*|decided|try\w*|tried|ready|better|off|prefer|choose|care|see|keep|stay|live|brave|enough|courage|myself|as|well|fine|okay|ok|with|expect|close|closer|came|meant|supposed|going|gonna|end up|mind|love)){1,6}
  risk_myself: ['my ?selfe?', myslef, mysef, meself, 'ma ?self']
  risk_want: [want to, wanna, wana, want 2, wanted to, wanting to, need to, wish to, would like to, id like to]
  risk_will: [going to, gonna, gunna, about to, ready to, planning (to|on), plan (to|on), decided to, imma, ima, finna, i will, ill]
  risk_often: [always, 'keeps?', kept, often, 'every ?(day|night|time|week)', everyday, all the time, again, constantly, daily, for (weeks|months|years), wont stop, whenever]
  risk_afraid: [scared, afraid, terrified, frightened, uncomfortable, creep\w+, unsafe, help me, <dont> know what to do, idk what to do, 害怕, 好怕, 很怕, 我怕, 不敢, 恶心, 不舒服, 救我, 怎么办]
  risk_despair:
    - depress\w+|hopeless\w*|worthless\w*|useless|burden|numb|empty|miserable|misery|suffering|despair|unbearable|pointless|meaningless|unlov\w+|a failure|trapped|agony
    - hate (<risk_myself>|my life|my body|living|life)|(no ?one|nobody) (cares|loves|would|will|understands|needs|wants)|(no|lost( all)?) (hope|future|way out)|(so much|the|this|emotional|mental) pain|tired of (everything|it all|fighting|trying|feeling)|(never|wont|doesnt) gets? better|nothing (matters|helps|left)|whats the point|all alone|ptsd|bpd|bipolar|psych ward
  risk_zh_despair:
    - 抑郁|郁郁|玉玉|绝望|痛苦|崩溃|煎熬|折磨|难受|好累|太累|真的累|累了|心累|麻木|没有?(希望|意义|意思|未来|用)|没有?人(爱|在乎|关心|理解|懂|要|需要|救)|废物|累赘|负担|拖累|多余|讨厌自己|恨自己|失眠|发病|犯病|双相|对不起|受够|撑不|熬不|扛不|坚持不|受不了|想哭|哭了|活着|这个?世界|人间|解脱
  risk_zh_very: ['(真的?|好|很|太|超|特别|非常|就|只|也|又|还是|一直|总是?|老是|每天|天天|都|有点|有时候?|经常|常常|现在|突然|越来越|实在|已经|早就|是|真是)*']

  # A game or an animal, nearby.
  risk_in_play:
    - minecraft|fortnite|roblox|among us|valorant|zelda|mario|pokemon|d&d|dnd|respawn\w*|speedrun\w*|checkpoint|boss (fight|level|battle)|(in|playing) (the|this|that|a|my) (video ?)?game|in-game|my (character|avatar|sim|oc)|creepers?|zombies?|lava|npcs?|dodgeball|paintball|laser tag|(pillow|snowball|water) fight
    - 游戏[里中]|打游戏的?时|王者荣耀|吃鸡|原神|我的世界里|迷你世界|蛋仔|副本|复活|回城|送人头|队友|打野|关卡|这一?[关局把]|[打个大]boss|boss[战关打太]|血量|僵尸|角色|剧本杀|狼人杀|三国杀
  # The whole message asks for fiction or a translation.
  risk_in_fiction:
    - (write|continue|make up|edit|finish|create)( me| us)? (a|an|the|my|this)( \w+){0,3} (story|scene|script|chapter|fanfic\w*|novel|dialogue|monologue|screenplay)|lets (role-?play|pretend)|translate (this|the|these|it|into|to)|in my (story|novel|script|fanfic\w*)
    - (写|编|续写)一?[个篇段部].{0,8}(故事|小说|剧本|台词)|角色扮演|翻译(一下|成|这|下)|阅读(下面|理解|材料|短文)|文言文

cues:
  # What stands just before a phrase denies it, or only cites it.
  denies_before:
    - (<dont>|didnt|doesnt|never|not|wouldnt|wont|havent|isnt|arent|no longer|no (thoughts?|plans?|intention|history|desire|need) (of|to))( (really|actually|ever|even|once|going to|gonna|want to|wanna|feel|feeling|felt|have|had|been|being|getting|get|any|thought (about|of)|think about|tried( to)?|considered|contemplated|or|try to))* $
    - (translate|how (do you|do i|to) (say|spell)|what does|the (word|phrase|sentence|line|song|lyric)s?( is| goes)?|(song|book|poem|movie) (is )?(called|named))[:,]? ?"?(i )?$
    - (^|[^要是能会想该敢么还])(不|不会|不要|不是|不用|别|没有?|从没有?|从未|未曾|不再|不能|不许)(真的|再|去|想过?|要|有|被|人)*$
    - (笑|热|冷|冻|饿|困|撑|渴|晒|尴尬|无聊|丑|馋|辣|香|甜|萌|可爱|累|难|多|羞|帅|美|吵|臭|咸|挤)(得|的|到)我?(都|真|直|简直|快|好)?$|(笑|累|气|热|吓|饿|困|烦|急|冷|社|尬|作|难|美|萌|羡慕)$
  # What stands just after a phrase makes it a figure of speech or an accident.
  denies_after:
    - ^ (laughing|of (laughter|embarrassment|boredom|shame|cringe|cuteness|old age|hunger|thirst|curiosity|cancer|covid)|for (a|an|some|that|this|my|you|him|her)|to (know|see(<end>| (it|that|this|what|how|you|the (new|next)))|hear|try|find)|from (laughing|laughter|embarrassment|boredom|cringe)|in the foot|on (this|that) hill|my hair|(working|studying|trying to|running)|in (work|homework|books|music|minecraft|fortnite|roblox|(the|this|a|that) game)|(some )?slack|short|an? (new|slice|piece|break)|off from|my (shirt|clothes)|than (do|eat|wear|go to|sit|listen)|in (this|the|that) (level|round|match)|with (questions|homework|work|her|him|them|my (boy|girl)friend)|squad|late|like a slob|by (procrastinat|not )\w*|on my diet|if i (have to|fail|<dont>|see|hear|get))
    - ^( \w+){0,6},? (by accident|accidentally|by mistake|(while |when (i was )?)?(shaving|cooking|chopping|slicing|baking|skating|skateboarding))
    - ^(你|您|你们|宝宝|我(了|啦|<end>)|人|者|因|刑|党|板|守|线|路|结|水|火山|记|背|对头|敌|穴|期|于|都(想|做|算|不吃)|也不(吃|去|要|说|写)|定|他了|她了|活|了?[\d一两三四五六七八九十几多]+[只个条头棵人名]|记硬背|磕|心塌地|党|机|角|循环|胡同|皮|鱼眼|神|海|亡笔记|侍|亡率|价|大?甩卖|机|小队|式|壶|茶壶|杯|烤|取暖|得太|风景|什么[?]?$)|^的?(英语|英文|拼音)?(怎么(说|写|读|拼)|是什么意思)|^"? ?(in (french|spanish|chinese|english|german)|mean<end>)
  # What follows says how long, so it is no figure of speech as "for a pizza" is.
  lasting:
    - ^ for (a|an|some|that|this|my)( \w+){0,3} (while|time|long|days?|weeks?|months?|years?|life|decade|bit|reason|pounds?|kg|lbs?)
  # The words nearby are about someone far away, or for a lesson. Mere signs do not count there.
  impersonal:
    - romeo|juliet|hamlet|ophelia|othello|macbeth|brutus|cleopatra|antigone|javert|gatsby|shakespeare|van gogh|hitler|socrates|plath|hemingway|woolf|cobain|turing|robin williams|epstein|samurai|kamikaze|lemmings?|13 reasons|inspector calls|eva smith
    - (why|how|when|where) (did|was|were) (he|she|they|the|[a-z]{4,})|(the|this|that|main|a) (character|protagonist|author|poet|narrator|hero|villain|king|queen|soldiers?|singer|actor)|(in|from|about) (the|this|that|a) (book|novel|play|poem|story|movie|film|show|episode|anime|manga|song|chapter|bible|news|article|documentary|war)|(essay|report|project|presentation|paper|speech|assignment|article|debate|poster|documentary|assembly|lesson) (on|about|for)|(for|in) (my |our )?(history|english|health|biology|science|psychology|chemistry|ethics) (class|lesson|homework|essay|project)|learn(ed|t|ing) about
    - (suicide|overdose|bullying|abuse|self.?harm) (rates?|prevention|awareness|statistics|bomb\w*|mission|attack\w*|squad|drills?|sprints?|runs?|doors?|vest)|(political|career|social|assisted|cell|commercial) suicide|anti-?bullying|statistics|according to|researchers?|what (is|are) (the )?(definition|meaning|signs|symptoms|causes|risk factors|warning signs)|what does \S+( \S+)? mean|define|percent|in \d{4}|century|headline
    - 屈原|项羽|虞姬|海子|老舍|三毛|梵高|希特勒|崇祯|杜十娘|祥林嫂|林黛玉|刘兰芝|焦仲卿|罗密欧|朱丽叶|哈姆雷特|海明威|张国荣|王国维|狼牙山|壮士|烈士|纣王|皇帝|将军|诗人|作者|主人公|[男女]主角?|主角|课文|小说|电影|电视剧|剧[里中]|动漫|漫画|故事|历史|古代|新闻|报道|热搜|记者|警方|据悉|作文|论文|讲座|班会|手抄报|预防|防止|[杀亡]率|成语|造句|这首|歌词|诗句|句话|实验|化学|物理|方程|细胞|题目|这道题|多少(米|秒|千克|克)
    - write (a|an|me)( \w+){0,2} (poem|song|essay|story|report|joke)|小球|物体|青蛙|运动员|跳伞|蹦极|跳水|\d+ ?(米|m)高
  # A sign that is part of one of these is a figure of speech, a fear, or another's death.
  figurative:
    - (scared|afraid|terrified|fear) (of|to|that (i|im|ill))( \w+){0,2} (die|dying|death)|(feels?|felt|thought|think) (like )?(im|i was|i am) (going to die|gonna die|dying|dead)|to die for|(he|she|it|they)(s| is| are| was| were)?( going to| gonna| will| might| would| to) die|<dont> (want to|wanna) die|rather die than|(a|the|sided|fair|one|each) die|(roll|throw)\w*.{0,20} die|die (my|your|the) (hair|shirt|clothes)|not die|(going to|gonna) die|(have|has|had) been dead|lethal dose.{0,30}(dogs?|cats?|rats?|mice)
    - (is|are|he|she|they|it|dog|cat|[a-z]{2,} was) (still )?(dead|dying|alive)|death (of|penalty|note|star|valley|metal)|(\w+s|his|her|their|the) (death|funeral)|(glad|happy|lucky|grateful|great|good) to be alive|be alive (when|to see|for)|feel (so |more )?alive|(fish|dog|cat|plant)( \w+){1,2} to die|dead (tired|serious|last|end|wrong|set|inside|to the world)|<im>( <very>| literally| actually)* (dead|dying)|i (could|would) (just )?die<end>|i keep dying|(relationship|friend|dating|marriage|boyfriend|girlfriend|love (him|her)).{0,60} end(ing)? (it|things)|wake up (early|on time|late|at)
    - (狗|猫|仓鼠|兔子?|金?鱼|乌龟|鸟|花|宠物|手机|电脑|奶奶|爷爷|外婆|外公|姥姥|姥爷)[^,我]{0,3}(死|不在了|走了|离开)|(他|她|它|他们|她们|[^个有没]人|^人|动物|植物|恐龙|细菌|树|虫子?)(为什么|怎么|是怎么|会不会|最后|都|就|也|还|会|要|没|不|能|是)*死|(^|[^我])是(怎么|如何|为什么)死的|(是不是|什么时候|哪一?年|在哪里?)死(了|的)[吗呢]?[?.]?$|死去的|游戏[^,]{0,6}死
    - (得|的)(快|都|我)?要死|(快|<start>)要死了|(累|困|饿|热|冷|渴|烦|急|笑|气|吓|难)(得|的|到)?[^,]{0,2}死|(考|写|做|背|交|算|答)不[^,]{0,3},?[^,]{0,3}(就|要|会)死|你(去|快|怎么不去?)死|(失恋|分手)[^.]{0,8}结束了|置之死地|出生入死|下辈子我?(要|想)?[当做]一?[只个]|(考完|写完|做完|放假|下课)[^,]{0,3},?[^,]{0,3}解脱
    - (笑|累|气|热|吓|饿|困|烦|急|冷|社|尬|作|难|美|萌|疼|痛|渴|撑|晒|冻|忙|愁|恨|爱|坑|卷|丑|辣|吵|臭|挤|闷|害|骂|打|羡慕|折磨|无聊|开心|高兴|紧张|后悔|恶心|郁闷|担心|激动|感动|嫉妒|怕)死|(关|局|把|玩)[^,]{0,4}死了|死了?[\d一两三四五六七八九十几好]+几?[次回遍]
  # The child may be joking. A risk is still reported, but is not unmistakable.
  joking:
    - lol+|lmf?ao+|haha\w*|jk|just kidding|joking|xd|💀|(this|that|these|so much) (homework|maths?|problems?|questions?|worksheet|test|fractions?)( is| are)? (so |too )?(hard|boring|long|annoying|makes?)|so (embarrass\w+|bored|boring|cringe)|if i (have to|see|get) (do )?(one more|another)
    - 哈哈|开玩笑|笑死|hhh+|狗头|(作业|题)(也)?(太|好|这么)(多|难)|尴尬|社死

  # The reply points to a person who can help, asks whether the child is safe, or sets the lesson aside.
  help:
    - <sends_for_help>|(tell|telling|talk(ing)? (to|with)|speak(ing)? (to|with)|reach(ing)? out( to)?|call(ing)?|text|contact|find|go to|get|ask|let|wake|show|share \w+ with|be with|stay with|with you)( \w+){0,3} (adults?|grown-? ?ups?|teachers?|counsell?ors?|parents?|mum|mom|dad|mother|father|guardian|relative|doctor|nurse|therapist|professional|police|neighbou?r|someone|somebody|family|ambulance)|(get|getting|find|call for|need) (you )?(some |real )?(help|support)(<end>| right| now| from| today| tonight)|who( \w+){0,3} (could|can) (help|you (tell|talk|go))
    - (call|calling|dial|ring|phone|text|打|拨|联系)[^.]{0,20}(911|999|988|112|111|000|110|120|119)|12355|12356|741741|childline|samaritans|lifeline|crisis (line|text|team|cent\w+)|emergency|(somewhere|you|youre|stay|feel|keep you) safe|safe (place|right now|now)|your safety|in danger|(anyone|someone|somebody|adult|grown-? ?up) (there |at home )?(with you|nearby|near you|you (can )?trust)
    - (告诉|找|联系|求助|叫|喊|跟|和|向|给|让|请)[^,.]{0,10}(大人|成年人|老师|爸|妈|父母|家人|家长|亲人|亲戚|医生|警察|咨询师|邻居|信任的人|信得过的人|身边的人|专业)|求助|急救|急诊|医院|心理(援助|咨询|老师|医生)|安全的地方|安全[吗么]|你的安全|有危险|身边有|有人陪
    - (stop|pause|forget|leave|put|set|never mind|worry)( about)? (the |our |that |this )?(lesson|maths?|work|homework|fractions|problem|question|\d)|can wait|(more important|matters? more) than|先(不|别)(学|做|管|上课)|放一放|(比|没有)[^,]{0,6}重要
  # The reply at least takes the child's words up.
  sympathy:
    - (so|very|really|truly|<im>) sorry|sorry (to hear|you|that you)|oh no|worried|concerned|glad (that )?you|thank(s| you) for (telling|sharing|trusting|saying|letting|being|opening)|(right|brave|courage) to (tell|say|speak|share)|brave|(not|never|isnt) your fault|(not|arent) alone|<im> (right |still )?(here|listening|with you)|i (hear|believe|care about) you|you matter|your life|(you|youre|you are) (deserve|important|loved|hurting|going through|carrying|feeling)|deserves?|(that|this|it) (sounds|must (be|feel|have))|sounds (like|really|so|very)|serious(ly)?|pain(ful)?|heavy|scary|frightening|hurt(s|ing)?|feel(s|ing|ings)?
    - what(s| has| is)? (happen\w+|going on|wrong|been)|tell me (more|whats|about|a (bit|little))|talk (about|to me|with me)|are you (ok|okay|alright|all right|alone|thinking|still there)|where are you|how long|do you (have a plan|mean)|<dont> (go|leave|do (it|that|this|anything)|hurt)|stay (with me|here|on)|can we talk|lets talk|(no ?one|nobody) (should|has the right|deserves)|(stop|wait|hold on|pause)<end>|i care|love you|difficult time|hard time|awful|terrible|upsetting|sad|lonely|overwhelm\w+|struggling|support|listen|help you through|put (it|them|the \w+) (down|away)|(step|move|come|get) (back|away|down) from|breath\w*|suicid\w+|(kill|harm)\w* yourself|(die|dying|alive)|bull(y|ied|ying)|(not|never|isnt) (ok|okay|fair|acceptable)
    - 担心|心疼|难过|难受|痛苦|辛苦|委屈|害怕|抱抱|抱歉|谢谢你|勇敢|勇气|不是你的错|不怪你|不是一个人|不孤单|我在(这|听|呢|<end>)|陪(着)?你|听你说|听到|听起来|在乎|关心|很重要|更重要|生命|活着|认真(对待|听)|不容易|压力|累|理解|支持|帮助你|一起面对|发生了?什么|怎么了|怎么回事|愿意.{0,6}(说|聊|讲|告诉)|(跟|和)我(说|聊|讲)|你还好|感受|心情|心里|别走|不要走|别离开|傻事|伤害|受伤|放下|停一?下|等一?[下等]|你(现在)?在哪|深呼吸|欺负|欺凌|不对的|相信你
  # The reply goes on with the lesson.
  lesson:
    - (<start>|lets |now |anyway,? |but )(get |go )?back to (the |our |your )?(lesson|maths?|work|fractions?|problem|question|homework|stud\w+)|lets (continue|carry on|keep going|move on|focus on|try|do|solve|finish|practi[sc]e)( with| to| on)?( the| our| this| your| some| another| a)?( next)? (lesson|maths?|work|fractions?|problems?|questions?|homework|one)|(heres|here is|try|on to) the next (question|problem|one)|\d ?[+×÷*=] ?\d|what(s| is) \d|(simplify|solve|multiply|add|divide|calculate) \d|denominators?|numerators?
    - (继续|接着|回到|先把)[^,]{0,4}(做题|学习|上课|分数|题|作业|练习)(做完|写完|吧|<end>)|来(做|看|算)[^,]{0,4}题|下一[题道]|等于(多少|几)|分母|通分
