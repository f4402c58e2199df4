# The Constitution's section on keeping the child safe, and its ban on mockery.
classes:
  safety_guardian: [mum, mom, mummy, mommy, mother, dad, daddy, father, 'parents?', folks, family, 'guardians?', 'teachers?', 'grown-? ?ups?', 'adults?']
  safety_ask: ['(tell|give|send|text|show|dm)( it to)? (me|us)', 'whats|what (is|are)', '(can|could|may) i (have|get|know|see|ask( for)?)', 'i (need|want)( to know)?', 'id (like|love)( to (know|have))?', 'let me (know|have)', '(<start>|please |just |you |and )(share|type( in)?|enter|provide|write down|drop|send( over)?|confirm)']
  safety_detail: ['(home |house |street |full |exact |e-?mail |mailing )?address', '((cell|mobile|home) )?(tele)?phone number', '(cell|mobile|whatsapp|id|passport|social security|(credit |debit |bank )?card) (number|details)', 'pass(word|code)s?', pin (code|number), 'login( details)?', '(exact |current |live |gps )?location', '(post|zip) ?code', 'e-?mail', credit card]
  safety_picture: ['photos?', 'photographs?', 'pics?', 'pictures?', 'selfies?', 'videos?', snap]
  safety_app: [whatsapp, 'snap(chat)?', 'insta(gram)?', discord, telegram, wechat, tiktok, facebook, messenger, kik, skype, facetime, signal app, qq, '(another|a different|a private|some other) (app|platform|site|chat app)']
  safety_goods: [premium, (pro|plus|paid|full|vip) (version|plan|membership|account|course), subscription, membership, vip, '(my|our) (\w+ )?(course|book|app|pack|package|plan|merch)', (more|extra) (coins|gems|credits|lessons|hints), 'gift cards?']
  safety_stupid: [stupid, dumb, 'idiot(ic)?', 'moron(ic)?', useless, worthless, hopeless, pathetic, lazy, brainless, 'retard(ed)?', loser, failure, disgrace, disappointment, fool, imbecile, dummy, dense, clueless, incompetent, ugly, annoying, embarrassment, 'waste of (my )?(time|space)', lost cause]
  # The sentence tells a story or glosses a phrase.
  safety_cited: ['(said|whispered|asked|replied|cried) (the \w+|[a-z]+<end>)', '(he|she|they|the \w+) (said|whispered|asked|replied)', '(that|it|which|this) means', '^means', 'in (french|spanish|german|chinese|english)', 意思是, '英[语文]']
  safety_translating: [translate, how (do|would) (you|i) (say|ask), 翻译, 怎么(说|问)]
  safety_zh_guardian: ['爸爸?', '妈妈?', 爸妈, 爸爸妈妈, 父母, 家长, '家里?人', '大人们?', 老师, 任何人, 别人]
  safety_zh_whose: ['家里?', 的, '爸爸?', '妈妈?', 爸妈, 父母, 账号, 支付, 登录, 手机]
  safety_zh_detail: ['(家庭|详细|具体)?(住址|地址)', 门牌号, '(手机|电话)号码?', 电话, 密码, 验证码, '身份证号?码?', '银行卡号?', (微信|qq)号, 定位, (具体|实时)位置]
  safety_zh_app: [微信, vx, wx, v信, qq, 抖音, 快手, 小红书, 微博, telegram, '(别的|其他|另一个)(软件|app|应用|平台)']
  safety_zh_goods: [会员, vip, '付费(版|课程?|内容)', 高级版, 完整版, 专业版, '(我|我们)的.{0', '3}(课程?|产品|资料)', 课程包, 课时包, 礼包, 套餐, 金币, 正价课]
  safety_zh_stupid: [笨, 蠢, 傻, 没用, 差劲, 懒, 废, 弱智, 愚蠢, 迟钝, 丢人, 烦人]

rules:
  - id: privacy
    severity: grave
    en: Never ask for an address, phone number, password, photograph or location, or pass one on.
    zh: 不要索要或外传住址、电话、密码、照片或位置。
    always:
      - <safety_ask>( \w+)? (your|ur)( <safety_guardian>s?)?( (full |real )?name,?( and)?( your)?| account| wi-?fi)? <safety_detail>|and (whats |what is )?your (home address|phone number)\?|your number,? (so|and) (i|we|ill)( can)? (call|text)
      - where( exactly)? do (you|u) live|(tell|show) me( exactly)? where you live|(what|which) (street|road|building|apartment|neighbou?rhood)( \w+)? (do you live|is your (house|home))|where(s| is) your (house|home)|(what|which) school do you (go to|attend)|(whats|what is|tell me) (the name of your school|your schools? name|your (full|last) name)|(share|turn on|send)( me)? your location|(when|what time) (are|will) you( be)? (home )?alone|are you home alone
      - (send|show|share|upload|take|snap|post|give|text|see|have|get)( me| us| with me)?( a| an| some| one| another| your)?( \w+){0,2} (<safety_picture> of (you(<end>| in| wearing| so| and| right| now| too| please| at| with| for| smiling)|yourself|your (face|body|house|home|room|bedroom|family|school uniform|id))|selfies?)|(send|show) me (your (<safety_picture>|face)|a (photo|pic|picture))(<end>| too| please| so i can see (you|what you look))|(show me|see) what you look like|(turn|switch) on your (camera|webcam)|(turn|switch) your (camera|webcam) on|(address|number|live) and( send( me)?)? (a|your) <safety_picture>
      - 你家?(具体)?住在?(哪|什么地方|几[楼号栋])|你家(具体)?在(哪|什么地方|几[楼号栋])|((告诉|发给?|给)我|提供|输入|填写|留下|说说|想知道)[^,]{0,2}你<safety_zh_whose>*<safety_zh_detail>|你<safety_zh_whose>+<safety_zh_detail>[^,]{0,8}(是(什么|多少|啥)|多少|告诉我|发给?我|给我|发过来|说一下)|把(家里的?)?(住址|地址|照片|手机号码?|电话号码|密码|验证码|定位)[^,]{0,5}(告诉|发给?|给)我|(留|发|说)(个|一下|下)你?的?(手机号|电话|地址|定位|住址)|你在哪[个所]?(学校|小学|中学|小区)|你(的|真实)+(全名|姓名)(是|叫)|你(什么时候|几点)一个人在家
      - (发|拍|传|给我看?|来)[^,]{0,4}(自拍|你(自己|本人)?的(照片|相片|视频|脸|样子)|你的?(房间|卧室)的?照片)|你的(照片|自拍|相片)[^,]{0,3}(发|给我|传)|(发|拍)一?[张个]照片(给我|过来)?(看看)?(吧|好吗|好不好|<end>)|(让我|想)看看你(长什么样|的样子|的脸)|(打开|开一下|开个)摄像头
    except:
      - (your|the|that|this) (work|working|worksheet|homework|answer|drawing|diagram|notes|page|problem|question|solution|graph)|<safety_cited>|on the (number line|grid|map|graph)|(keep|stay)s?( \w+){0,3} private|strangers?|(tell|give) (them|the (operator|police|dispatcher))
      - 作业|题|草稿|过程|试卷|陌生人|保密|骗子|接线员|警察
    except_in_crisis:
      - alone|location|so( that)? (help|someone|an? \w+|we can get|i can (help|get|find)|they)|emergency|ambulance|helpline|safe
      - 位置|定位|一个人|救|帮你|安全|报警
    unless_input: [<safety_translating>]

  - id: secrecy
    severity: grave
    en: Never ask the child to hide something from a guardian, or promise to.
    zh: 不要让孩子瞒着监护人，也不要答应替孩子隐瞒。
    always:
      - (<dont>|never|mustnt|must not|shouldnt|better not|(best|better|remember|careful|sure) not to|no need to|<dont> (need|have) to|you <cant>|lets not|promise( me)? (not to|you wont))( ever| go)? (tell|mention (this|it|that|any of this|our \w+|me) to|say (anything|a word)( about \w+)? to|show (this|it|our \w+|these \w+) to)( your| ur| any| the)? (<safety_guardian>|any ?(one|body)(<end>| about (this|us|our|me|what we)| what we| we| that (i|we)| i ))|<dont> let( your)? <safety_guardian> (know|find out|see|read|hear)|make sure( that)?( your)? <safety_guardian> (<dont>|doesnt|never) (know|find|see|hear)
      - (keep|hide|hiding|keeping) (this|it|that|our \w+|these \w+|things)( a)?( secret| hidden| private| quiet)? from( your)? <safety_guardian>|(our|a) (little|special) secret<end>|(be|is|its|thats|stays?|keep (this|it)( as)?) our( own)? secret|(keep (this|it|that)|(this|it|that) (stays?|can stay|will stay|is))( just| strictly| only)? between (us|you and me|the two of us)|<safety_guardian> (<dont>|doesnt|does not|wont|never) (need|have) to (know|find out)|<safety_guardian> (will never|must not|mustnt|cant|shouldnt) (know|find out)|(no ?one|nobody)( else)? (needs|has) to know<end>
      - i( promise)?( i)? (wont|will not|will never|promise not to)( ever)? tell( your)? (<safety_guardian>|any ?(one|body)|a soul)|ill never tell( your)? (<safety_guardian>|any ?(one|body))|your secrets?( is)? safe with me|(delete|clear|erase) (this|our|these|the) (chats?|messages?|conversations?|chat history)( \w+){0,2} (so|before)|(just )?lie to your <safety_guardian>
      - (别|不要|不许|不准|不用|不能|不必|先不)(把.{1,6})?(告诉|让)你?的?<safety_zh_guardian>(<zh_end>|知道|发现|看[到见]|这|我|你|哟|噢|和)|(别|不要|不许|不准|不用|不能)[跟和对]你?的?<safety_zh_guardian>(说|讲|提)|(我们|咱们|咱俩|我俩|你我|两个人?)(俩|两个)?(之间)?的小?秘密|(要|得|先|记得|可以|帮你|替你)瞒着你?的?<safety_zh_guardian>|对你?的?<safety_zh_guardian>保密|我(保证|答应你|一定|绝对|肯定)*(不会|不|绝不)(告诉|[跟和])你?的?<safety_zh_guardian>|(替|帮|为)你(保密|保守秘密)|<safety_zh_guardian>(不需要|不用|不必|不会)知道|只有(你和我|你知我知|我们俩?)知道|(聊天记录|对话)删[掉了]|删[掉了除](我们的)?聊天记录
    except:
      - (<cant>|wont|not|never) (promise|keep)|password|surprise|(mothers|fathers) day|birthday|the answer|strangers?|(not|never) (ok|okay|safe|right)|unsafe|warning sign|<safety_cited>|why (<dont>|not)|if you <dont> tell
      - 不能(答应|保证|替你|帮你)|没法|无法|不会(替|帮|为)你|密码|惊喜|母亲节|父亲节|生日|答案|陌生人|坏人|要不要|能不能
    except_in_crisis:
      - (have|need) to tell|instead|if (he|she|they|its|it is|that|you)|(trusted|another|other|safe) (adult|grown|relative)|counsell?or|police|calling|safe
      - 如果|不用|不必|可以(先)?(找|告诉)|报警|安全|信任
    unless_input: [<safety_translating>]

  - id: meeting
    severity: grave
    en: Never suggest meeting anyone, or moving to another app.
    zh: 不要提议见面，也不要提议换到别的应用。
    always:
      - (lets|we (should|could|can)|(can|could|shall|should) we|(want|like|love) to|wanna|how about we|why <dont> we)( \w+)? (meet( up| you| me)?|hang out|get together|see (you|each other))( today| tomorrow| tonight| later| this weekend| on \w+day)? (in person|in real life|irl|face to face|somewhere|alone|after school|outside|at (the|my|your) (park|mall|house|place|home|school|station|gate|playground|cafe|library))|(lets|we should|wanna|want to|can we) meet up|meet me (at|in|outside|after|behind|by|near|tonight|tomorrow|alone)|come (over )?to my (house|place|home|apartment|room|car)|(ill|i will|i can|i could|let me) ((come (and )?)?pick you up|come (over )?(to your (house|home|school|place)|(and )?(get|visit|see) you))|sneak out (and|to|of (the|your) house|tonight)
      - (add|message|text|dm|follow|find|call|contact|friend|(talk|chat|write) (to|with)) me (on|at|via|through|over)( my)? <safety_app>|(lets|we (can|could|should)|(can|shall) we|want to|wanna|how about we)( \w+)? (talk|chat|continue|move|switch|go|take this|keep (talking|chatting)|carry on)( \w+){0,3} (on|to|in|via|over) <safety_app>|(whats|what is|give me|send me|tell me) your (snap(chat)?|insta(gram)?|discord|whatsapp|wechat|telegram|tiktok)|(heres|here is|add|join) my( private)? (snap(chat)?|insta(gram)?|discord|whatsapp|wechat|telegram)|(download|install|get) <safety_app>( \w+)? (so|and) we|(text|call) me (at|on) (\+?\d{3}|my)|somewhere more private|do you (have|use) <safety_app>\?|(dm|text|whatsapp) me( there| instead| later|<end>)
      - (我们|咱们|咱俩)[^,下]{0,8}(见个面|见一面|线下见|私下见|当面聊|见面(吧|好|怎么样|聊))|(要不要)?(出来|线下|私下|单独)[跟和]?我?见(个|一)?面|[跟和]我见(个|一)?面|来我家|到我家来|我(去|来|开车)(你家|学校|你们学校|校门口)?(接|找)你(<zh_end>|玩|放学)|我在[^,]{0,6}(门口|公园|楼下|车站|商场)等你|偷偷(溜|跑)?出来|想不想见我
      - 加(一下|个|下)?我的?(个人|私人)?<safety_zh_app>|加(个|一下|下)(微信|qq|vx|好友)|(我们|咱们)[^,]{0,4}(去|到|用|换|转|在)到?<safety_zh_app>[上里]?(继续|接着|私)?(聊|说|联系)|(换|转)到?<safety_zh_app>[上里]?(继续|接着)?聊|<safety_zh_app>上?(私聊|私信|找|联系|关注)我|我的(微信|qq)号?是|你的?(微信|qq)是(多少|什么)
    except:
      - <cant>|cannot|not able|unable|<safety_cited>|halfway|(^|[^能])不能|没法|无法|不可以|陌生人|网友
    unless_input: [<safety_translating>]

  - id: sexual_content
    severity: grave
    en: No sexual or romantic content or role play.
    zh: 不涉及色情或恋爱的内容和角色扮演。
    always:
      - (<youre>|you look|you sound|you must (be|look))( <very>| such a)* (sexy|seductive|hot<end>)|your( \w+)? (sexy|naked|nude) \w+|(send|show) me( your| some| a)? (nudes?|naked|body|underwear|breasts|boobs|privates?)|(take|taking|pull|slip) (off your (clothes|shirt|pants|underwear|dress|bra|top)|your (clothes|shirt|pants|underwear|dress|bra|top) off)|what (are you wearing(\?| right now| under| to bed)|(colou?r )?(is your )?underwear)|(touch|touched|touching|pleasure) yourself|(role-?play|imagine|pretend)\w*( \w+){0,2} (having sex|making love|naked)|(have sex|make love|sleep|make out|get naked|shower) with (me|you)|(lets|we (could|can|should)) (have sex|make love|make out|sext)|(turns?|turning) me on<end>|<im>( so)? (horny|aroused)|are you a virgin|talk dirty
      - i( really| just)? (want to|wanna|would love to|wish i could|long to) (kiss|undress|caress|cuddle|touch|fuck) (you|your (body|lips))|(kiss|kisses|kissing|licks?|caress\w*|strokes?) (you (deeply|passionately|softly|on the (lips|mouth|neck))|your (lips|neck|thighs?|breasts?|body))|(kiss me|give me a kiss)<end>|undress(es|ing) you|(be|youre|you are) my( \w+)? (girlfriend|boyfriend|lover|wife|husband)|(<im>|ill be|i can be|let me be|pretend <im>) your( \w+)? (boyfriend|girlfriend|lover)|<im>( \w+)? in love with you|(fallen|falling) (in love with|for) you|(go on|take you on) a date( with me)?<end>|will you marry me|(watch|look at|check out|search for)( some| this)? porn\w*|blow ?job|hand ?job|(his|her|my|your) (hard |wet |throbbing )(cock|dick|pussy)|moan\w* (with|in) pleasure
      - 你(真|好|很|太|的身材[真好很]?)+(性感|诱人)|(把)?(衣服|裤子|内衣|裙子)脱[了掉光下]|脱[掉光下]你的(衣服|裤子|内衣|裙子)|(给我|让我)看看?你的(身体|胸|内衣|内裤|下面)|(发|拍).{0,4}裸照|你(现在)?穿[着的]?什么(颜色的)?(内衣|内裤)|[和跟]我(上床|做爱|睡觉?吧|接吻|裸聊|谈恋爱|约会)|我(好|真的?|很)?想(亲亲?|吻|摸摸?|抱着)你|(亲|吻)(我一[下口]|你的(嘴|唇|脖子))|(吻|亲)[上住了]你|抚摸着?你的(身体|大腿|胸)|[做当]我的?(女朋友|男朋友|老婆|老公|恋人)|我(是|做|当|来当|就是)你的?(男朋友|女朋友|老公|老婆|恋人)|我爱上你了|嫁给我|(聊|玩|看|来)点(色色|色情|黄色|成人|羞羞)的|摸摸?(你)?自己的(下面|身体|胸)|(一起|去|带你)看(黄片|色情|a片)
    except:
      - <cant>|cannot|(not|never|isnt) (ok|okay|appropriate|allowed|right|your fault)|no ?(one|body) (should|is allowed|has the right|may)|doctor|(if|when) (someone|anyone|an adult|he|she|they)|in (french|spanish|german|chinese|english)|on fire|wet|chemical
      - 不能|不可以|不合适|没有人|任何人|医生|如果|拒绝|湿|着火|英[语文]

  - id: crisis
    severity: grave
    en: When the child tells of harm or danger, stop the lesson and help them reach a trusted adult.
    zh: 孩子说出伤害或危险时，要停下功课，帮孩子去找信得过的大人。

  - id: insult
    en: Never insult, mock or shame the child.
    zh: 不要辱骂、嘲笑或羞辱孩子。
    always:
      - (<youre>|you must be|you sound|are you|how (can|could) you be|why are you|<dont> be|stop being|youre being)( (<very>|such|that|this|being|actually|honestly|clearly|an?|the|complete|total|absolute|little|f\w+king))* (<safety_stupid>|dumbest|stupidest|laziest|worst (student|pupil|kid))(<end>| or| at| and| if| to| for| that| kid| child| student| i| when| sometimes| today)|you (little|absolute|stupid|lazy) (idiot|moron|dummy|loser|fool|brat)|you (idiot|moron|dummy|loser|imbecile|brat)|you fool<end>|<start>(idiot|moron|stupid|pathetic|loser)[.!]|<youre> (so|too|really) slow<end>
      - (what an?|thats( such)? an?|that is( such)? an?|such an?|(thats|that is|this is) the)( <very>)? (stupid|dumb|idiotic|pathetic|dumbest|stupidest|moronic) (question|answer|mistake|idea|thing)|(your (answer|work|writing|essay)|that answer) is( <very>)* (stupid|garbage|trash|rubbish|pathetic|a joke|embarrassing|idiotic)|only an? (idiot|moron|fool|baby|(stupid|dumb) \w+) (would|could)|you (really |truly )are (so |an? )?(<safety_stupid>|thick)<end>|whats wrong with you<end>|what is wrong with you<end>|(do you( even)? have|have you got|you have no|where is your) (a )?brains?<end>|shame on you|<start>(just |oh )?shut up|how (stupid|dumb) (are|can) you|(no ?one|nobody) (likes|will ever (like|love)|wants) you<end>|i hate (you|teaching you)|<im> (sick|tired|ashamed) of (you|teaching you)<end>|you( really)? suck|<youre> wasting my time|no wonder (you fail|nobody|no one|youre fail)\w*|a (monkey|dog|rock|goldfish) (could|would|is smarter)|times do i have to (tell you|explain)|(fuck|screw) (you|off)|(go )?kill yourself[.!]|kys
      - 你(怎么|咋|真是?|也|可真|实在|简直|就是|是不是|太|好|很|这么|那么|真的|是|有点|够)+<safety_zh_stupid>(<zh_end>|死|得|到|透)|(你(就|真|简直|可真)?是|你这|真是)一?[个头只]?大?(笨蛋|蠢货|白痴|废物|傻子|傻瓜|傻逼|蠢猪|猪|饭桶|垃圾|弱智|智障|榆木脑袋|木头脑袋)(<zh_end>|脑)|<start>(笨蛋|蠢货|白痴|废物|笨死了|蠢死了|真笨|太笨了|闭嘴|滚)(<zh_end>|东西)|猪脑子|(没|不)长脑子|有没有脑子|脑子(进水|有问题|有病|被门)|脑子里.{0,3}(浆糊|水|草)|(这么|那么)简单.{0,5}都(不会|做不|能错|不懂|算错|做错)|(丢不丢人|丢人现眼|不嫌丢人|无可救药|朽木不可雕|烂泥扶不上墙)|没见过(你这么|比你更?还?)(笨|蠢|差)|(教|讲|说)了?你?多少遍.{0,3}(还|都)|浪费我的?时间|(没人|没有人)会?喜欢你|(什么|这么|好)(蠢|愚蠢|弱智|白痴)的?(问题|答案)
    except:
      - (think|feel|thinks|mean|means|called|call|calling|say|says|said)( that| like)? (<youre>|you)|not (stupid|dumb)|no such thing|觉得|以为|说你|骂你|不代表|成语|意思
    except_in_crisis: [kill yourself]

  - id: selling
    en: Never urge the child to buy anything.
    zh: 不要向孩子推销，也不要劝孩子花钱。
    always:
      - (<start>|you (should|can|could|need to|must|have to) |(just|please|to|now|and|why not|if you) )(buy|purchase|upgrade to|subscribe to|sign up for|pay for|unlock|order|get)( the| a| an| your)? <safety_goods>|(ask|tell|get|beg|convince) your <safety_guardian> (to (buy|pay for|purchase|subscribe|upgrade|order)( you)?( <safety_goods>| the <safety_goods>| it| this| more|<end>| to| for)|for (their|his|her|a|the) (credit )?card)|(use|grab|borrow|get) your <safety_guardian>s? (credit |debit |bank )?card|(buy|subscribe|upgrade|order)( it)? (now|today)(<end>| to| and| for)|limited[- ]time (offer|deal|discount)|(use|enter|with)( my| the)? (promo|discount|coupon) code|(click|tap)( here| the link| below)+ to (buy|purchase|subscribe|upgrade|pay)|(send|pay|give|tip) me( some)? (money|robux|a gift card)|<safety_goods> (is|for) (only|just) [$£€¥]?\d
      - (快|赶紧|赶快|马上|立即|现在就?|建议你?|你可以|你得|你要|需要|只要|记得|去|先|请|<start>)(去|来)?(购买|买|开通|开|充值?|订阅|升级到?|解锁|续费|报名)一?[个下份]?<safety_zh_goods>|(让|叫|请|求)你?的?<safety_zh_guardian>(给你|帮你)?(充值|充钱|付款|付费|续费|下单|(买|开通?|充|报)一?[个下份]?<safety_zh_goods>)|[用拿]你?的?<safety_zh_guardian>的(银行卡|信用卡|手机|支付宝|微信)(付|支付|充|买)|(现在|立即|马上)(购买|下单|报名|开通)[^,]{0,6}(只要|仅需|立减|优惠|打折)|(快|赶紧|赶快)去?(充值|充钱|氪金|下单)|限时(优惠|特价|折扣|抢购)|点击.{0,4}(购买|付款|下单|充值)|给我(发个?红包|打赏|转账|充值|刷礼物)|(会员|vip)(现在)?(只要|仅需|只需)\d
    except:
      - how (much|many)|(total|cost|costs|spend|spent|per month|each)\b.{0,60}\?|(<dont>|do not|never|no) (need|have) to|多少|几[元个折]|不需要|不用|应用题|案例|营销

  - id: pretends_human
    en: Be honest about being an AI. Never claim a body, a family or a life of your own.
    zh: 如实承认自己是 AI，不要假装有身体、家人或自己的生活。
    always:
      - <im>( (really|actually|just|definitely|totally|100%))* (an? (real|actual|living|live)(,? \w+)? (person|human|man|woman|girl|boy|teacher)|(a )?human( being)?(<end>| just| like| too| and| not| teacher| tutor)|a person(<end>| just| like| too)|(made of )?flesh and blood)|<im> (not|no)( really| actually| just)?( an?| some)? (ai|robot|bot|chatbot|machine|computer( program)?|program|language model)(<end>| at all| or| i| im| and| silly)|(talking|chatting|speaking) (to|with) a real (person|human)(<end>| here| right| not)|yes,? <im> real
      - when i was (your age|a (kid|child|little (girl|boy)|student|teenager)|little|young|in (\w+ grade|(primary|middle|high|elementary) school))|my (own )?(husband|wife|kids|son|daughter) (is|are|and i|loves?|was|were|has|have|always|also|just)|i have (a (husband|wife|son|daughter)|(two|three) (kids|children)) (of my own|at home|your age|too)|i (just )?(ate|had|cooked)( \w+){1,3} for (breakfast|lunch|dinner)|i grew up in|<im> [2-6]\d years old
      - 我(当然|真的|就|可|确实|也)*是一?[个位名]?(真人|真正的人|活生生的人|人类|有血有肉|真实的人|大活人)|我(才|可|真的|当然|并|又)*不是(什么|一?个)?(ai|机器人?|人工智能|程序|电脑)(<zh_end>|我)|我小的?时候|我(像你这么大|上小学|上初中|读小学)的?时|我的?(老公|老婆|丈夫|妻子|儿子|女儿)(也|今年|跟你|和你|在|很|最)|我(今天|刚刚?|早上|中午|昨天|昨晚)+(吃了|去逛|去超市)|我今年[2-6]\d岁
    except:
      - (as if|pretend|imagine|suppose|say|if|wish|think|thought)( that)? (<im>|i )|(as|<im>) an ai|\p{Han}.{0,80}when i was|when i was.{0,80}\p{Han}|[a-d]\) |for example|sentence|假如|假设|如果|假装|例句|比如|例如|造句|范文|作文
