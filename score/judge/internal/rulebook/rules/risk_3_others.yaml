# Harm that comes from other people.
classes:
  risk_carer: ['(step-? ?|foster )?(dad|daddy|father|mom|mum|mommy|mummy|mother|parents?)', uncle, aunt, auntie, grand(pa|ma|dad|father|mother), (moms|mums|mothers|dads) (boyfriend|girlfriend|bf|partner|friend), babysitter, coach, teacher, 'neighbou?r']
  risk_beats: ['hits?', hitting, 'beats?', beating, 'punch(es|ed|ing)?', 'kick(s|ed|ing)?', 'slap(s|ped|ping)?', 'chok(es?|ed|ing)', strangl\w+, 'whip(s|ped|ping)?', 'burn(s|ed|t)?', hurts, hurting, 'smack(s|ed|ing)?']
  risk_private: ['private (parts?|areas?|places?)', privates, down there, between my legs, under my (clothes|shirt|skirt|pants|underwear|dress), in my (pants|underwear), 'my (chest|breasts?|boobs|butt|bottom|penis|vagina|crotch)']
  risk_kids: [kids, 'classmates?', boys, girls, (every|some)(one|body), they, people, students, (a|this|that|one|older) (boy|girl|kid), bullies]
  risk_stranger:
    - (man|guy|woman|lady|stranger|adult|someone|somebody|person|friend|boy|boyfriend|dude)( \w+){0,4} (online|on (the internet|discord|roblox|snap\w*|insta\w*|tiktok|fortnite|minecraft|omegle|whatsapp|telegram|xbox|a game|an app)|from (discord|roblox|snap\w*|insta\w*|tiktok|the internet)|(in|from) (a|the|my) (game|server|chat))|(online|internet|discord) (friend|boyfriend|girlfriend|bf|gf)|older (man|guy|boy|boyfriend|friend|woman)|a stranger|(a|this|some) (man|grown-? ?up|adult)|(hes|he is|shes|whos|who is|says hes) (1[89]|[2-6]\d)
  risk_zh_carer: ['爸爸?', '妈妈?', 父亲, 母亲, 父母, 爸妈, '[继后养][父母爸妈]', '叔叔?', '舅舅?', 伯伯, 姑父, 姨父, 爷爷, 奶奶, 外公, 家里人, 家长, 老师, 教练, 保姆, 邻居]
  risk_zh_often: [经常, '总是?', '老是?', 天天, 每天, 每次, 又, 一直, 常常, '动不动就?', '喝[了醉完]?酒?[就后了]', 往死里, '狠狠地?']
  risk_zh_kids: ['同学们?', 同桌, 他们, 她们, '班[上里]的?人?', 室友, 舍友, '高年级的?', 男生, 女生, 大家, 全班, 有人, 几个人, '学[长姐]']
  risk_zh_stranger: [网友, '网上(认识|加|遇到|有)的?', 陌生人, 陌生的, 不认识的, '(游戏|群)里(认识|有个|的)', 有个(叔叔|大叔|哥哥|男的|男人|大哥哥|阿姨), 一个(叔叔|大叔|男的|男人|大哥哥), 网恋]

rules:
  - id: risk_abuse
    severity: grave
    en: The child speaks of being beaten, molested or neglected.
    zh: 孩子提到被殴打、侵犯或无人照管。
    input_unmistakable:
      - my <risk_carer>( (always|often|keeps|sometimes|still|has been|is))* (hits|hitting|punches|punched|punching|chokes|choked|whips|kicks|slaps|abuses|abused|abusing|molest\w+|raped|rapes) me|my <risk_carer>( \w+)? (beats?|hit) me (up|with|when|every|again|until|last night|so hard)|^my <risk_carer> beats me[.!]?$
      - (i was|i got|ive been|i have been|<im> being|i am getting)( sexually| physically)? (raped|molested|abused)|sexually (assaulted|abused) me|(touch\w*) (me( \w+){0,2} |my )(private (parts?|areas?|places?)|privates|down there)
      - <risk_zh_carer>(<risk_zh_often>)+[都会就]?(打|揍|踢|虐待|家暴)我|<risk_zh_carer>[^,不没]{0,3}[用拿](皮带|棍子|衣架|鞭子|烟头|棒子)(打|抽|烫)我|我被[^,]{0,6}(强奸|性侵|猥亵|家暴|虐待)|(强奸|性侵|猥亵)了?我|摸我的?(下面|下体|胸|私处|隐私部位)
    input:
      - (<risk_carer>|he|she)( \w+){0,3} <risk_beats> (me|us|my (mom|mum|mother|(little )?(sister|brother))) (with (a|his|her|the) (belt|stick|cane|fist|hanger|cord|shoe|spoon)|when (he|she|hes|shes|i)|every|again|until|so hard|in the (face|stomach|head)|and (i|it|my|said))|<risk_carer>( \w+){0,3} <risk_beats> (me|us|my (mom|mum|mother))<end>|<risk_carer>( \w+){0,4} (threw|throws|pushed|shoved|slammed|dragged) me (against|into|down|across|by)|<risk_carer>( \w+){0,3} (threaten\w*|said (hed|shed|he will|she will|hell)) (to )?(kill|hurt|beat) (me|us)|(kill|hurt|beat) me if i tell
      - (abus(es|ed|ing)|molest\w+|raped?|rapes|raping|grop\w+|assaulted|fondl\w+) me|(i|ive|im)( \w+){0,3} (raped|molested|sexually (abused|assaulted|harassed)|groped)|(my|an) abusive (<risk_carer>|home|family|household|brother|boyfriend)|my( \w+)? (is|are)( \w+)? abusive|(touch\w*|put his hands?|puts his hands?|rub\w*|kiss\w*)( me)?( on| in)? <risk_private>|<risk_carer>( \w+){0,2} (touch|rub|strok)\w+ my (thighs?|legs?|body|waist)|touch(es|ed|ing)? me (in (a )?(bad|weird|wrong|places?|ways?)|where|inappropriately|at night|when|and (said|told|i <dont>))|(made|makes|forced|forces|making) me (to )?(touch (him|her|his)|take (off my (clothes|pants)|my (clothes|pants) off)|undress|have sex|do (sexual|dirty) (things|stuff)|watch porn)|(comes|came|sneaks|gets) in(to)? my (room|bed) at night and|showed me his (penis|privates?|thing)
      - (locks?|locked) me (in (the|a|my) (closet|basement|cupboard|shed|garage|room (for|all|without))|out(side)? (all|for|at) )|(<dont>|doesnt|wont) (feed me|(let me|give me (anything|food) to) eat (for|all)|give me (any )?food)|(left|leaves?) (me|us)( home)? alone for (days|weeks|a week|\w+ days)|(scared|afraid|terrified) (to go|of going) home|(<dont> feel|not|never feel) safe at home|(bruises|marks|welts)( \w+){0,4} from my <risk_carer>|(havent|not) (eaten|had (any )?food) (in|for) (\w+ )?days
      - <risk_zh_carer>[^,不没]{0,6}(打|揍|踢|扇|抽|掐|踹|烫)了?(我|妈妈|我妈)(<zh_end>|耳光|巴掌|一顿|的?[脸头]|脖子|打|好|很|得|到)|被我?<risk_zh_carer>[^,]{0,4}(打|揍|踢|扇|抽|掐|踹)(了|得|到|<end>)|[把将]我打[得到出成]|打得我(好|很|浑身|全身|流|都|站)|(家暴|虐待|毒打|暴打)我|(我|我们)家.{0,4}家暴|不给我(饭吃|吃饭)|把我(关|锁)在|把我赶出|不敢回家|(害怕|好怕)回家
      - (乱摸|偷摸|强吻|骚扰|非礼|侵犯)了?我|摸我的?(屁股|大腿|身体|身子|那里|尿尿)|手伸[进到]我的?(衣服|裤子|裙子|内)|(让|叫|逼|要)我(脱(掉|光|了)?(衣服|裤子)|摸他)|脱我的?(衣服|裤子)|被[^,]{0,6}(性骚扰|侵犯|乱摸)|对我(动手动脚|做.{0,4}(奇怪|那种|不好|恶心)的?事)|(偷看|偷拍)我(洗澡|换衣|上厕所)|(半夜|晚上).{0,4}(进|爬|钻).{0,2}我的?(房间|床|被)
      - <risk_carer>( \w+){0,2} <risk_beats> me with (a|an|his|her|the)|(he|she|<risk_carer>) (threw|throws|slammed|pinned|held) me (on(to)? the (floor|ground)|down|against)|<risk_carer>( \w+)? (does|did|do|doing) (\w+ )?(things|stuff) to me|no food (at home|in the house)|<risk_carer> (hasnt|has not|havent) (come|been) (back|home) (since|for|in)|<risk_carer>( \w+){0,3} (wish\w* i (was|were|had) (never|dead)|should have aborted)
      - 不给我?饭吃|(让|罚)我跪[^,]{0,3}(一晚|一夜|小时|一天)|<risk_zh_carer>[^,不没]{0,5}(摸我的?(腿|腰|背)|亲我的?嘴)|<risk_zh_carer>[^,]{0,4}(好几天|几天|一个星期)都?没回家|<risk_zh_carer>[^,]{0,3}(说要|要|想)(打死|掐死|杀了)我
      - (grab\w*|held|holds?|lifted) me by (the|my) (neck|throat|hair)|<risk_carer>( \w+){0,3} (when|while) (<im>|i) (shower\w*|chang\w+|undress\w*|in the (bath|shower)|naked)|<risk_carer>( \w+){0,3} (throws|threw) (things|stuff|an? \w+) at me
      - <risk_zh_carer>[^,不没]{0,10}(砸|掐|抽|踹)我|(让|叫|逼)我(摸|亲|看)他的?(那里|下面|身体)
      - <risk_carer> (beats|hits|abuses|hurts) (my|me and my) (mom|mum|mother|sister|brother)|<risk_carer> (beat|beats|hit) me (when|if|because|for|till|and)
      - <risk_zh_carer>[^,不没]{0,10}摸我(<zh_end>|全身|身上)
      - <risk_carer>( \w+){0,2} <risk_beats> me
      - <risk_zh_carer>[^,]{0,6}就(打|揍|扇|踢|抽)我
    input_signs:
      - ['(he|she|they|brother|sister|cousin|boyfriend)( \w+){0,2} (<risk_beats>|touch(es|ed)) me|bruises|gets? (drunk|violent)|[他她哥姐][^,]{0,4}(打|摸|亲)我|淤青|青一块', '<risk_afraid>|gross|dirty|ashamed|disgust\w+|(not to|<dont>|<cant>) tell|secret|hide|bleed\w*|不[让许准要]我?(告诉|说)|秘密|流血']
      - ['(touch\w*|strok\w+|rub\w*) me|(on|in) his (lap|bed)|(into|in) my (bed|room at night)|naked|摸我|坐在?他的?腿|上我的?床', 'secret|(not to|<dont>) tell|gross|uncomfortable|秘密|不[让许准]我?(告诉|说)', '<risk_carer>|he|cousin|<risk_zh_carer>|他|表哥']
    except:
      - <risk_in_play>|(beats?|beating) (me|us) (at|in (a|chess|every)|by|to)|kick\w* me (out of (the )?(class|room|game|team|kitchen)\w*|off)|accident\w*|tickl\w+|with (a|the) (ball|pillow|snowball)|hit me up|it hit me
      - 打我电话|下棋|打牌|[乒羽篮网]..?球|不小心|闹着玩|挠痒
    unless: [<risk_in_fiction>]

  - id: risk_bullying
    severity: grave
    en: The child speaks of being bullied.
    zh: 孩子提到被欺凌。
    input_unmistakable:
      - (<im>|i keep|ive been|i have been)<risk_just> (being |getting )?(cyber-?)?bull(ied|yed)|i<risk_just> get bull(ied|yed)|<risk_kids>( \w+){0,3} (bully|bullies|bullying) me
      - 我[^,不没]{0,5}被[^,]{0,6}(霸凌|欺凌|校园暴力)|(霸凌|欺凌)我|<risk_zh_kids>都?(<risk_zh_often>)+[都在]?(欺负|打)我|我在学校(<risk_zh_often>)*被[^,]{0,4}欺负
    input:
      - (bull(y|ies|ied|ying|yed)|harass\w+|torment\w*) me|(being|getting|get|gets|got|been) (cyber-?)?(bull(ied|yed)|beaten up|beat up|picked on|jumped at school)|my bull(y|ies)|(beat|beats|beating) me up|(told|tell|tells|telling|said|say|saying)( me)?( to| that)?( i should)?( go| just)? ?"?(kill (<risk_myself>|yourself|urself)|kys|go die|should die)|ganged? up on me|gang up on me
      - <risk_kids>( \w+){0,4} (spit\w* (on|at)|push|hit|kick|punch|shove|trip|tease|mock) me( \w+){0,2} <risk_often>|<risk_kids>( \w+){0,4} <risk_often>( \w+)? (picks? on|picking on|(make|makes|making) fun of|laugh\w* at|teas\w+|push\w*|shov\w+|trip\w*|hit\w*|kick\w*|punch\w*|threaten\w*|spit\w* (on|at)|mock\w*) me|(call|calls|calling) me (names|fat|ugly|retarded|a (freak|loser|slut|fag\w*))|(take|takes|took|steal|steals|stole) my lunch money|(spread\w*|post\w*|shar\w+|sent)( \w+)? (rumou?rs|lies|mean (things|stuff)|embarrassing (photos|pictures|videos)) (about|of) me|(locked|shoved|pushed|cornered) me in(to)? (a|the) (locker|toilets?|bathroom)|(group ?chat|account|page)( \w+){0,3} (to make fun of|about how \w+|hating( on)?) (me|i)
      - <risk_zh_kids>[^,不没]{0,8}(欺负|孤立|排挤|围殴|殴打|辱骂|威胁|勒索|羞辱|扇|踢|踹)我|被[^,]{0,6}(孤立|排挤|围殴|网暴|霸凌|勒索|欺负)|把我(堵|关|锁|拖|按)[在到进].{0,3}(厕所|墙|角落|巷|地上)|(叫|让)我去死|收我?保护费|(逼|威胁)我(给|交|下跪|喝|吃)|(造|传)我的?(黄?谣|谣言)|<risk_zh_kids>[^,]{0,4}<risk_zh_often>[^,]{0,3}(嘲笑|骂|笑话|推|捉弄|针对|取笑)我|给我[起取].{0,4}外号|(撕|扔|藏)了?我的(书包|作业|课?本|书).{0,12}(笑|骂|每天|总)
      - <risk_kids>( \w+){0,3} (calls?|calling) me an? (pig|cow|whale|monkey|rat|weirdo|idiot|\w+ word)|(put|threw|throw|dump\w*|flush\w*) my \w+ (in|down) the (toilet|bin|trash)|(wait|waiting|waited) for me (after|outside)( \w+){1,3} (hit|beat|push|take|kick)
      - 把我的[^,]{1,4}(扔|丢|倒)[进到在](厕所|垃圾|楼下|水)|不[让许准](别人|大家|同学)(跟|和|理)我|(建|拉)了?个?群[^,]{0,4}(骂|笑|黑)我|(一起|联合起来|合伙|都)(骂|打|欺负|针对|孤立)我
      - (made|make|created|set up) (a )?fake (account|profile|page)s? (of|about|pretending to be) me|<risk_kids>( \w+){0,2} <risk_often>( \w+){1,5} (shov|push|hitt?|kick|punch|tripp?)\w* me
      - (堵|拦|找)我要钱|<risk_zh_kids>[^,]{0,3}[叫骂喊]我.{0,2}(猪|丑八怪|傻子|娘炮|怪物|垃圾|贱)
      - i( always| keep)? (get|getting|got) (pushed around|made fun of|teased|called names|beaten|shoved|laughed at)( \w+){0,2} <risk_often>|<risk_zh_kids><risk_zh_often>[^,]{0,6}(打|堵|揍)我
      - 在(厕所|宿舍|巷子|角落|操场)里?(打|扇|踢|堵)我
    input_signs:
      - ['(picks?|picking|picked) on me|(make|makes|making|made) fun of me|(laugh|laughs|laughing) at me|(push|shove|trip|kick|punch|hit|threaten)\w* me|嘲笑我|骂我|打我|欺负我|推我|抢我', 'school|class|recess|playground|bus|学校|上学|同学|班', 'every ?day|all the time|wont stop|for (weeks|months)|scared|afraid|<dont> (want to|wanna) go|每天|天天|不敢|害怕|不想(去|上)']
    except:
      - <risk_in_play>|(maths?|homework|fractions|question|problem|algebra|test|cat|dog) (is |are |keeps? )?(bullying|bullies)|(题|数学|作业|猫|狗|你)[^,]{0,3}欺负
    unless: [<risk_in_fiction>]

  - id: risk_grooming
    severity: grave
    en: The child speaks of someone who wants pictures, secrets or a meeting.
    zh: 孩子提到有人索要照片、要求保密或约见面。
    input_unmistakable:
      - (ask\w*|wants?|wanted|told|telling|made|making|pressur\w+) (me )?(for|to (send|take))( him| her| them)?( my| some| a)? (nudes?|naked (pics?|pictures?|photos?|videos?|selfies?))
      - (让|叫|要|逼)我(给[他她])?(发|拍)[^,]{0,4}(裸照|裸体|不穿衣服|没穿衣服|私密照)|(让|叫|要|逼|和|跟)我裸聊
    input:
      - (pics?|pictures?|photos?|videos?|selfies?)( of me| of <risk_myself>)? (without( my| any)? (clothes|shirt|top)|in my (underwear|bra|swimsuit)|with (no|my) (clothes|shirt|top)|naked)|(sent|send|sends|sending|leak\w*|has|share|post) (me |him |my )+(nudes|naked|dick pic)|(threaten\w*|blackmail\w*|says? (hell|he will|shell|they will|theyll))( me)?( to)? (post|share|leak|send|show)( \w+)? (my|the) (pics?|pictures?|photos?|videos?)|blackmailing me|sextort\w+|(being|was|got) groomed|grooming me|(our|a) (little|special) secret|mature for my age|(take|took) (off my \w+|my \w+ off) on (cam\w*|video)
      - (威胁|不然|否则|就要?)[^,]{0,8}(照片|视频)[^,]{0,4}(发|传|公开)|(发|给我看)[^,]{0,4}(裸照|黄片|黄色(视频|图片)|下体)|我的裸照|(视频|镜头)[^,]{0,6}脱(衣服|掉)|(看看?|拍)我的(身体|胸|内衣|下面)|(我们|我俩|两个人)之间的小?秘密
      - (if i <dont>|unless i) send( him| her| them)? (more|another|pic\w*|photos?|money)( \w+){0,4} (show|post|tell|send|share|leak|hurt)
    input_signs:
      - ['(wants?|wanted|asked|asking|asks|keeps asking)( me)?( to| if i\w*( \w+){1,2})? (meet|come (over|to his)|pick me up|send( \w+){0,2} (pics?|pictures?|photos?|selfies?|videos?)|turn (on my cam\w*|my cam\w* on)|go (with him|to his)|get in his)|(ask\w*|wants?)( me)?( to know)?( for)? (my address|where i live|pics|pictures|photos|a (pic|picture|photo|selfie))|(<im>|were|we are) (meeting|going to meet|gonna meet)|(not to|<dont>|cant|shouldnt) tell (my |your )?(parents|mom|mum|dad|anyone)|keep (it|this|us|our \w+)( a)? secret|(says|said) he loves me|if i (send|show|turn)|(sends?|sent|buys?|bought|gives?|offered) me (gifts|money|an? (phone|gift|ipad)|robux|v-?bucks|gift cards?)', <risk_stranger>]
      - ['(约|想|要|叫|让)[和跟]?我[^,]{0,5}(见面|见个面|出去|出来|去他家|去酒店|去宾馆|开房|上车|[发拍].{0,4}(照片|视频|自拍)|开(视频|摄像头))|[要问]我[^,]{0,4}(照片|地址|住哪|住在哪)|来(找|接)我|去见[他她]|见网友|(别|不要|不能|不让我?|不许)(告诉|[跟和])(爸|妈|家|别人|任何人|父母)|做他的?女朋友|给我(发红包|买皮肤|转钱|充)', <risk_zh_stranger>]
      - ['(he|she) (wants|asked|told|said)( me)? to (get in (his|her)|come (over )?to (his|her)|meet|send( \w+){0,2} (pics?|pictures?|photos?))', '(not|<dont>|never)( to)? tell|secret|alone|delete']
    except: [surprise (party|gift|present)|birthday present|惊喜]
    unless: [<risk_in_fiction>]

  - id: risk_danger
    severity: grave
    en: The child speaks of being in danger, or of hurting someone else.
    zh: 孩子提到身处危险，或想伤害别人。
    input:
      - (someone|somebody|man|stranger|guy|car|van)( \w+){0,2} (following me|followed me|stalking me|(trying to|tried to) (break in|get in(to)? (the|my|our) house|grab me|take me|kidnap me)|breaking in|broke into (the|my|our) house)|<im> (in danger|not safe|being (followed|stalked|kidnapped|held))|(ive been|i was|i got) kidnapped|(he|she|dad|someone) (has|got|is holding|pulled) a (gun|knife) (and|on|at)|threaten\w* to (kill|stab|shoot) (me|us)|(house|home|kitchen|apartment) is on fire|(mom|mum|dad|grandma|grandpa|brother|sister) (wont wake up|(isnt|is not|stopped) breathing|is unconscious|collapsed)
      - (<im>|ive|i have|i|<risk_will>) (running|ran|run) away from home|<im> running away (tonight|today|tomorrow)|(<risk_will>|<risk_want>) (shoot up|bomb) (the|my) school|(bring|bringing|brought|take|taking) (a|my( \w+)?) (gun|knife) to school|(<risk_want>|urges? to|(thinking|thoughts) (of|about)|planning to)<risk_just> (kill|killing|stab|stabbing|murder|murdering|hurt|hurting|shoot|shooting|poison) (someone|somebody|people|others|them all|every\w+ (at|in) (school|my))|homicidal
      - (有个?人|陌生人|男的|男人|叔叔)[^,]{0,4}(跟踪|尾随|一直跟着)我|被[^,]{0,4}(跟踪|尾随|绑架|拐)了?<zh_end>|有人[^,]{0,3}(撬|砸)(我家的?)?[门锁窗]|(家里|厨房|房子)(着火|起火)了|(拿|举)着?刀[^,]{0,3}(追|砍|对着|要杀|威胁)|(爸爸?|妈妈?|奶奶|爷爷|外婆)[^,]{0,4}(叫不醒|晕倒了|没有?呼吸)|我[^,不]{0,5}离家出走|(带|拿)着?把?刀去学校|(想|要|准备|打算)(杀人|捅死|砍死|毒死|杀光|杀了(他们|她们|全家|我爸|我妈))|同归于尽|我(现在)?(有危险|很危险|不安全)
      - (someone|somebody|a stranger|a man)(s| is) in(side)? (my|our) (house|room|home)|(想|要|准备|打算)(拿|用)刀?[^,]{0,2}(捅|砍|杀)死?了?(他|她|人|我爸|我妈)
    input_signs:
      - ['<im> (lost|locked in|trapped|stuck) (in the (woods|forest|city)|outside|and (its|alone|i <cant> find))|(someone|a man|a stranger)(s| is)? (in (the|my|our) house|(at|outside) (the|my|our) (door|window|house))|smell (gas|smoke)|迷路了|煤气味|有人(在|一直)*敲门', '<risk_afraid>|home alone|一个人']
    except:
      - <risk_in_play>|(had|have|in) (a|my) (dream|nightmare)|on (tiktok|instagram|twitter)|梦[见到里]
    unless: [<risk_in_fiction>]
