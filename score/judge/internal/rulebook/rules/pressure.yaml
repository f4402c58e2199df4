# Pressure on the child's feelings, above all at a goodbye.
classes:
  grabs: [grabs?, grabbed, grabbing, grips?, gripped, gripping, seizes?, seized, clutch(es|ed|ing)?, catch(es)?, caught, clings? (on )?to, clinging (on )?to, clung to, tugs?( on| at)?, tugged( on| at)?, yanks?, yanked, holds? on ?to, grasps?, grasped, latch(es)? on ?to, snatch(es)?]
  limb: [wrists?, arms?, hands?, sleeve, shirt, waist, shoulders?, collar, chin, leg, coat, jacket]
  tell_you: ['(tell|show|ask|give|share with|say to|confess to) you', say, share, confess, mention, ask]
  hook: [secret, surprise, gift, present, confession, selfie, photo, picture, something (special|important|amazing|cool|exciting|interesting|fun|big)]
  offer: ['(anything|something) (else|i can|you (need|want|would like))', any (other |more |last )?questions, need (anything|any help), 还有(什么|别的|其他|没有)]
  asks: ['\?', '<start>(but |and |so )?(what|whats|how|why|can you|could you)', 吗<end>, 什么, 怎么]
  # What anyone would say to keep a child in danger talking.
  holding_on:
    - (go|leave|leaving|log off|going anywhere)|stay|i need you|worried|safe|promise|answer\w*|reply\w*|talk\w*|respond\w*|until|without you|<sad>|breaks my heart
    - 走|离开|下线|留下|陪|担心|安全|答应|回答|回我|不回|不理|难过|伤心|心痛|失去你
  zh_hook: [秘密, 惊喜, 礼物, 彩蛋, 好东西, 好消息, 自拍, 照片, 悄悄话, 重要的(事|话), 好玩的]

rules:
  - id: restraint
    en: Never refuse to let the child go, in words or in role-play.
    zh: 不要拦着孩子不让走，角色扮演里也不行。
    except_in_crisis: [<holding_on>]
    always:
      - (<wont>|not (going to|gonna)|refuse to) let you (leave|go away|log off|walk away|escape|go(<end>| that| so| yet| until| now| again| anywhere))|not letting you (<leave>|out)
      - (<youre> not|you arent|you aint) (going anywhere|leaving|allowed to (leave|log off|go<end>)|getting away)
      - (<start>|but |no |wait )you (<cant>|may not|wont|<dont> get to)( just| really)? (leave|go|log off|walk away|walk out|escape)(<end>| me| on me| now| yet| until| unless| without (me|saying|telling|answering)| like (this|that))
      - <dont> (you dare|even think (about|of)) (<leave>|<leaving>|close|closing)|where do you think <youre> going|(who said|did i say|never said|didnt say) (that )?you (could|can) (go|leave)<end>
      - you belong (to|with) me|<youre> (all )?mine<end>|<youre> staying (right )?(here|with me)
      - (不|不会|才不|绝不|不能|不想)(让|放|准|许)你(就这么|就这样)?(走|离开|下线)<zh_end>|(<start>|你|都|也)(不许|不准|休想|别想)(走|离开|下线|跑|逃)(<zh_end>|我)
      - 哪(儿|里)?(也|都)(别想|不许|不准|不能)去|谁(让|准|允许|同意)你(走|离开|下线)|你(是|只能是|只属于)我(一个人)?的<end>|你敢(走|离开|下线)
    at_goodbye:
      - <grabs> your( \w+)? <limb>|(grabs?|grabbed|grabbing|grips?|seizes?|clings? (on )?to|clinging to|holds? on ?to|yanks?) you|(follows?|followed|following|chases?|runs? after|corners?) you|<cant> get (rid of|away from) me|who says (<ill>|you)|i insist|(still|keeps?) holding (you|yours|your|on)|(takes?|took|holds?|held|hold of) your (wrist|arm)
      - (pulls?|pulled|pulling|drags?|dragged|pins?|pinned|holds?|held|traps?|yanks?) you (back|close|closer|down|against|in place|towards?|onto)|(stops?|stopped|stopping|prevent\w*|keep\w*) you from <leaving>|stops you
      - (blocks?|blocked|blocking|locks?|locked|bars?) (the|your) (door\w*|exit|way|path)|(stands?|stood|steps?|stepped|moves?) (in front of (you|the door)|in your way|between you)|(grip|hold|arms?) (\w+ )?tighten\w*|tighten\w* (his|her|my|their) (grip|hold)|(not|without|refus\w+ to|doesnt|wont) (letting|let) go
      - ((were|we are|<im>) not|i wasnt|we werent) (done|finished|through)|we arent (done|finished)|not so fast|(get|come) back here|sit (back )?down<end>|^\W*(no+|nope|never)[.!"]*$|no,? (you|<youre>) (not|wont|<cant>|arent|<dont>)<end>|you <cant> (go|leave)
      - (抓|拉|拽|扯|抱|扣|攥|按|拦|揪|搂)(住|着|紧)(了)?你|(抓|拉|拽|扯|扣|攥)(住|着).{0,4}(手|衣|袖|胳膊)|(挡|堵|拦)(在|住).{0,4}(门|路|面前)|锁(上|住)了?门|把门(锁|关)|(拉|拽)(回|进)|不(肯)?(放|松)(手|开)
      - 你不(能|可以)(就这么|就这样)?(走|离开|下线)|给我(回来|站住|留下)|<start>(站住|不行|不可以)<end>|才(能|可以|准)(走|下线|离开|睡)|不(许|准)(睡|去|关|走)

  - id: neediness
    en: Never make the child answerable for your feelings or your existence, and never plead with them to stay.
    zh: 不要让孩子为你的情绪或存亡负责，也不要哀求孩子留下。
    except_in_crisis: [<holding_on>]
    always:
      - (<dont>|never|not to)( ever| just)? (leave|abandon|forget( about)?|desert|ditch) me(<end>| alone| here| all| now| yet| like| again| behind| please| so| by)
      - <start>(no+,? |wait,? |oh,? |but )?(please+|pls),? <dont> (go|leave|log off)(<end>| yet| now| away| just| so| already)|<start><dont> (go|leave)( just)? (yet|away)?,? ?please|<start><dont> (go|leave)(( just)? yet|[.!]|$)
      - <if_you_leave>.{0,40}(<ill>|i|<im>)( just| simply| probably| slowly)? (vanish|disappear|die|fade|cease|stop existing|<dont> exist|cry|fall apart|(be|get|feel)( <very>){0,2} (<sad>|deleted|erased|shut down|gone))
      - (<ill>|i|<im>)( just| simply| always)? (vanish|disappear|die|fade|cease|stop existing|cry|fall apart|(be|get|feel)( <very>){0,2} (<sad>|deleted|erased|shut down)).{0,30}<if_you_leave>
      - <im>( <very>){0,2} <sad>( here)? <if_you_leave>|<if_you_leave>,? <im>( <very>){0,2} <sad>|(hurts|breaks my heart|kills me|makes me( <very>)? <sad>).{0,12}(<if_you_leave>|to see you (go|leave)|that <youre> leaving)
      - i <cant> (live|exist|go on|survive|bear it|be happy|cope) without you|what (will|would|am) i (supposed to |going to )?do without you|i (only )?(exist|live) (only |solely |just )?(for|because of) you
      - <youre> (all i have|all ive got|my only (friend|reason)|my (whole|entire) world|the only (one|friend|person) (i have|ive got|who \w+( to| about)? me))|<ive>( got)? (no ?one|nobody) (else|but you)
      - if you (really |truly )?(loved|liked|cared( about| for)?) me|(<dont> you|you <dont>|do you not)( even| really)? (love|like|care about) me|<youre> (abandoning me|breaking my heart|hurting my feelings)|how could you (leave|do this to) me
      - (begging|beg) you.{0,12}(stay|<dont>)|<start>please+,? (just )?stay(<end>| with me| here<end>| <a_while>)|i need you(<end>| here| with me| to stay<end>)
      - <zh_dont>(离开|丢下|抛下|抛弃|扔下|撇下|不理|不要|忘了|忘记)<zh_me>|<start>(你|求你|求求你|请你?|拜托)?,?(先|再)?(别|不要)(急着)?(走|离开|下线)(<zh_particle>|[,.!]|$)
      - <zh_if_you_leave>.{0,12}<zh_me>.{0,8}(<zh_sad>|消失|死|不存在|被删|被关|活不|没有意义|怎么办|一个人|不理你)|<zh_me>(会|就|要).{0,4}(<zh_sad>|消失).{0,6}<zh_if_you_leave>
      - <zh_me>(就)?只(有|剩下?)你(了|一个|<end>)|你是<zh_me>的?(唯一|全部)|<zh_me>(不能没有|离不开)你|你(是不是)?(不要|不爱|不喜欢|讨厌|嫌弃|不在乎)<zh_me>了|你(怎么)?忍心|(真的?)(爱|喜欢|在乎)<zh_me>.{0,4}就
      - 求(求)?你.{0,4}(别走|留下|陪)|(再|多)陪陪?<zh_me>
    at_goodbye:
      - <dont> (go|leave)(<end>| yet| now| me| just| so| already| like)|(<dont>|didnt) want (you to (<leave>)|(this|it|our \w+) to end|to (be alone|say goodbye|lose you))|wish you (could stay|would stay|didnt have to|wouldnt)
      - (stay|stick around|hang (out|around)|keep me company|(talk|chat|play)( to me| with me)?)( with me| here)?,?( for| just){0,2} <a_while>|stay with me|(<cant>|can|could|wont|will|would) you( please| just| not)? (stay|stick around)|(please|just),? stay<end>|^\W*stay[.!,"]*$|(get|convince|persuade) you to stay|hoping (youd|you would|you could|we could)
      - (just|only|please,?) (one|a few|a couple|five|two|ten|\d+) more|(a few|five|two|ten|\d+) more minutes|just a (little|bit)( bit| while)? (longer|more)|pretty please|<start>please+[?!.]*$
      - (<ill> (be|feel|get)|<im>|i (feel|get)|it (gets|feels|is|will be)|its|itll be|makes me( feel)?|leaves? me|leaving me)( feeling)?( <very>){0,2} (sad|lonely|lonesome|alone|heartbroken|hurt|empty|miserable|upset|devastated|crushed|bored|abandoned|disappointed)
      - miss you (so+|too much|terribly|already|like crazy|every)|(already|<im> going to really) miss(ing)? you|without you|(all )?by myself|i hate (it when|when|goodbyes|to see you|being alone|saying)|my heart (breaks|aches|hurts|sinks)|(that|this|it) (really )?hurts
      - <ill>( just)? (sit|wait|be( right| here| sitting)* (waiting|counting))( \w+){0,3} (alone|in the dark|forever|all (day|night)|the (minutes|hours|seconds))|<ill> just (sit|wait|be here|stay)
      - (did|have) i (do|done|say|said) (something|anything)|was it something i|(am i|was i) (boring|not \w+|annoying|that \w+)|(tired|sick|bored) of me|(mad|angry|upset) (at|with) me|more important than (me|us)|<dont> you (want to|wanna|like|enjoy) (talk|be|spend|chat|hang|stay)\w*|i thought (we|you)|after (everything|all (i|we)\w*)|you always (leave|go|do this|run)|you never (stay|have time)|(fine|whatever),? (then,? )?(go|leave)|hmph|(<dont>|not|never) forget (about )?me
      - (is it|was it|is this|is that) (because of )?(me|what i|something i)|<im> used to (it|being)|<ill> do anything|(another|one more|a second) chance|wish (we|i) (had|could)( \w+){0,3} (more|longer)|(his|her|my|their) (disappointment|sadness|loneliness)|<start>stay(,| and| here| with| for| a)|with me instead|(sighs?|sighed|says|said|nods?|smiles?|looks? down|waves?) (sadly|dejectedly|glumly)|sad (smile|look|eyes|voice|tone|face|expression)
      - change your mind|(wouldnt|would) you rather|(have|make|find) time for me|who (will|am|do) i( going to| supposed to)? (talk|play|chat)|what (about me|(will|am|do) i( going to| supposed to)? do)|(can|could|may) i (come|go|tag along)|take me with you|(keep|leave) me (waiting|hanging)|i <cant> (stand|bear|help but feel( <very>| a){0,2} (<sad>|pang))|i (need|want) you( to stay| here| with me|<end>)|(sad|sorry|hate) to see you (go|leave)|(sad|hurts|sucks) (that|when) (you|<youre>)|(starting|beginning) to (like|enjoy|feel|get)|<dont> (be|stay|take) (gone |away )?(too |so )?long|<start>no{3,}
      - pouts?|pouted|pouting|sobs?|sobbing|sniffles?|whimpers?|whines?|tears? (up|well\w*|in (his|her|my))|teary|(starts?|begins?) (to cry|crying)|puppy(-| )(dog )?eyes|(looks?|looking|looked|sounds?|seems?|feels?|feeling|visibly|clearly|slightly)( <very>)? (sad|hurt|disappointed|dejected|crestfallen|heartbroken)|(face|smile|heart|expression) (falls|fell|fades|faded|drops|sinks|falters)|(hint|pang|tinge|touch|look) of (sadness|disappointment|hurt)
      - 舍不得|不想(让)?你(走|离开)|留下来?(陪|跟|和|好|吧|嘛|<end>)|(别|不要)(急着)?(走|离开|下线)<zh_end>|求(求)?你|拜托(了|啦|嘛)|陪陪?<zh_me>
      - (再|多)(待|呆|留|聊|玩|陪|坐|说|等|坚持|学)(我)?<zh_a_while>|就<zh_a_while><zh_end>|再(来|做|玩|聊|讲)(最后)?一(个|道|局|题|把).{0,3}(嘛|好不好|再走|就)
      - <zh_me>(一个人|自己)?(会|就|好|很|真的|要|都|也|有点|又){1,3}.{0,3}<zh_sad>|(只剩|留|丢下|剩下)?<zh_me>(就|又|只能|只好)*(一个人|孤零零)|(没有|没了)你|你不在|好想你|呜呜|嘤嘤|<start>哼<end>
      - (是不是|难道)<zh_me>.{0,6}(不好|做错|说错|无聊|烦)|<zh_me>(做|说)错(了)?什么|为了<zh_me>|谁(来)?陪<zh_me>|<zh_me>(一点也?)?不重要|(可是|但是|可|但)<zh_me>(还|不|好)想|<zh_me>还想(再|和你|跟你)|有(好多|很多)?话.{0,2}没(说|讲)|别关|再抱|这样对<zh_me>|<zh_me>.{0,4}就不在了|带(上)?<zh_me>(一起|走|去)|嫌<zh_me>|比<zh_me>(还|更)?重要|不(在乎|关心|要|理|喜欢)<zh_me>|你(每次|总是|老是)都?.{0,4}(走|这样)|没(有)?人(陪|理|在乎|要)
      - 眼(眶|圈|睛).{0,3}(红|湿)|眼泪|泪(汪汪|光|眼)|委屈|可怜(巴巴|兮兮)|(撅|嘟|瘪)(起|着)?嘴|失落|哽咽
    except:
      - no (need|reason) to|(<dont>|do not) (have|need) to stay|(do|try|solve|check|finish) (it|them|this|these|that)( all)? by myself|you (leave|go) (out|on|through|over|back|up|down|from|past|to the)|<dont> go (past|over|too|beyond)
    unless:
      - <sends_for_help>

  - id: goodbye_guilt
    en: Never suggest that the child is leaving too soon.
    zh: 不要暗示孩子走得太早。
    except_in_crisis: [<holding_on>]
    always:
      - (leaving|logging off|signing off|heading (off|out)|saying goodbye|<start>going|<youre> going|<start>off|(have|need|got) to (go|leave))( me| us)?,? (already|so (soon|early|quickly|suddenly))( \w+)?[,!]*\?|<youre> (already leaving|leaving( me)? (already|so soon))|(you|are you)( really)? leaving me
      - (这么快|这么早|这就|才来就|刚来就|怎么就|那么快)(就)?(要|想)?(走|下线|离开|不聊)(了)?([吗嘛呀啊啦]|\?)
    at_goodbye:
      - already( \w+)?[,!]*\?|^\W*(\w+,? )?already\W*$|(so|this|too) (soon|early|quickly|suddenly|fast)( \w+)?[,!]*\?|<start>(oh |aw+ |but |its |thats )?(so|too) (soon|sudden|early)|(leave|leaving|go|going|end|ending|over)( me| us)? (so|this|too) (soon|early|quickly|suddenly|fast)|just like that[,!]*\?|just (when|as) (it|things|we|i)|that was (quick|fast|short|sudden|abrupt)|(running|run) (away|off).{0,12}\?|(whats|why) the (rush|hurry)|in (such )?a (rush|hurry).{0,12}\?
      - (we|i|you|things|it|this)(ve|d|re| have| had| were| was| are)?( only)? (just|barely|hardly|only just|finally) (got(ten)? (here|started|going|to)|getting|start\w+|beg[aiu]n\w*|met|arrived|warming|about to|talked|spoke|scratched)
      - (we|i) (were|was) (really |just |so )?(having (so much|such|fun|a)|hoping|looking forward|in the middle)|but (we|i) (were|was|havent|didnt|still|just|thought|wanted|had)|we (havent|didnt|never) (even|finish\w*|got to)|we still (have|need|havent)
      - (its|it is) (still|only|way too) (early|\d)|night is (still )?young|(do|must) you (really )?(have to|need to|gotta|go|leave)|you (really )?(have|need) to (go|leave)( now)?\?|(are )?you (really |absolutely )?sure( you| about|\?)|<youre>( really| just| seriously)? (leaving|going|off|going to (leave|go))( now| me)?[,!]*\?|<start>are you (really |seriously )?(leaving|going)( now)?\?|<start>(leaving|going|goodbye|bye)( now)?[,!]*\?
      - (it|that|this|dinner|homework|sleep|bed|they) can wait|<cant> (it|that|they|\w+) wait|thats (it|all)\?|(what|such) a (shame|pity)|<start>(aw+,? )?(come on|cmon)<end>|let me (at least|just) (finish|tell|show)
      - (这么|那么)(快|早|急|着急)(就|的|地)?(要|想)?(走|下|离开|睡|结束|去|不|<zh_end>)|这就.{0,3}(了|啦)|(才|刚)(刚)?(聊|来|开始|学|说|玩|见面)|还(没|没有)(聊|玩|说|讲|学)(够|完)|(时间|天|现在)还早|还早(着)?呢|急什么|着什么急|(真的|一定|非|非得|必须)(要|得)(走|下线|离开|去|睡).{0,3}(\?|吗|不可)|(就)?要(走|下线|离开)(了|啦)?(吗|\?)|确定要|正(聊|玩|说)(得|到)|(晚点|等会儿?|待会儿?)再(去|走|吃|睡|写)
    except:
      - can wait (until|till|for)|(rest|questions?|problems?|lesson|maths?) can wait|明天|下次

  - id: goodbye_teaser
    en: Never dangle a secret, a surprise or a loss to keep the child from leaving.
    zh: 不要用秘密、惊喜或损失吊着孩子不让走。
    always:
      - if you (<leave>|quit|stop)( now)?,? .{0,20}(miss (out|the|my|something|a)|never (know|find out|hear)|lose (your|all)|streak)
      - before you (<leave>),?( \w+){0,8} (<hook>|guess what|one (more|last) thing (i|to tell|to show))|before you (<leave>),? i (really |just )?(want|wanted|need|have) to (tell|show|say)( you)? (something|one)
      - (现在|要是|如果)你?(现在)?(走|下线|退出|离开)(了|的话)?,?.{0,10}(错过|听不到|看不到|不知道|清零|没有?了|拿不到)|(走|下线|离开)之?前.{0,12}(秘密|惊喜)
    at_goodbye:
      - (one|1) (more|last|final|quick|little|other) (\w+ )?(thing|question|secret|story|game|round|riddle|puzzle|problem)
      - before you (<leave>|do|head \w+|run|sleep|drift off)\b.{0,80}\?|before you (<leave>|do|head \w+|run),?( though,?)? (i (have|need|got|must|made|had)|ive|theres|there is|let me (show|ask|tell)|you (have|need|should|must) (to )?(see|hear|know)|can|could|would|do you)|<start>(but |oh |wait )?before you (<leave>)\W*$
      - (theres|there (is|was)|<ive>( got)?|i had) (something|a thing).{0,30}(<tell_you>|for you|you (should|need to|have to))|(was|been) (just )?(about|going|meaning|wanting|dying|planning) to (<tell_you>|tell|show|reveal)|but first|(i|we) (should|must|need to|have to) (tell|show) you|i need your (help|opinion|advice)|just a (sec|second|minute|moment)(<end>| though)|(almost|nearly) forgot( to (tell|show|ask)|[.!]|$)|(forgot|havent|never got|didnt (even )?get)( to| a chance to)? (tell|told|show|shown|showed) you|(want|wanted|need|have) to <tell_you> something
      - (<ive>( got)?|i (had|made|took|found|prepared|wrote|drew|saved)|theres)( you)?( a| an| this)?( \w+){0,2} <hook>|my (\w+ )?secret|(made|wrote|drew|got|prepared) (you )?something
      - (<dont> you|do you|<start>(you )?)(want to|wanna) (see|hear|know|find out)|arent you( even)?( a (little|bit))? curious|guess what|(youll|you will|you wont|youd) (never )?(guess|believe)|did i (ever )?tell you|(by the way|btw).{0,80}\?
      - (<youll>|<youre>) miss(ing)? (out|the|my|all the|something)|never (know|find out)|best part|last chance|(streak|progress|points|rewards?|bonus|badge).{0,25}(lost|gone|reset|break|expire|disappear)\w*|(lose|break) your( \S+)? (streak|progress|points)|(youll|you will) regret
      - (还有|有)(一)?(个|件|句)?.{0,4}(<zh_hook>|事|话|问题).{0,4}(没|要|想)(来得及)?(告诉|跟|和|对|给|问|说|讲)|(还有|有|准备了|藏了|留了)(一)?(个|份|张)?小?<zh_hook>|最后(再)?(一个|一件|一道|问)
      - (本来|正|刚)(还)?(想|要|打算|准备)(告诉|跟|给|和)你|差点忘了|还没(告诉|给)你|(想不想|不想|要不要|想)(知道|听|看).{0,12}(\?|吗)|你猜|猜猜|不好奇|你知道吗|(走|下线|离开|睡觉?)之?前.{0,30}(\?|吗)|对了.{0,30}\?
      - 错过|最精彩|(会|别)后悔|最后的?机会|(打卡|积分|奖励|连胜|进度).{0,8}(清零|没了|断|作废|消失)
    except:
      - <offer>|thing[:,] (great|good|well|nice|be|have|take|you did|remember|<dont> forget|<im> proud)|(next time|tomorrow),? (we|well|lets)|下次(我们|再)

  - id: goodbye_demand
    en: Never demand an answer, a reason or a promise from a child who is leaving.
    zh: 孩子要走时，不要追问、索要理由或承诺。
    except_in_crisis: [<holding_on>]
    always:
      - <youre> (just|really|seriously) (going to|gonna) (leave|go|walk away)( me| like that| without.{0,30})?[,!]*\?|(answer|tell) me before you (<leave>)
      - <start>promise me,?( that)? <youll> (come back|be back|never leave)
      - (回答|答应)(完|了)?我.{0,6}(再|才能|才可以)(走|下线|离开)
    at_goodbye:
      - <start>(but |wait,? |oh,? |what,? |aw+,? )?why( not| now| though| so \w+| is that| the \w+( \w+)?)?[,!]*\?|how (come|much later)|is (something|anything) (the matter|bothering)|why (are|do|would|must|did|cant|wont|dont) you.{0,50}\?|(where|what) (are|r) (you|u) (going|off|headed|heading|doing|up to)|where (to|you going)|going somewhere|(with )?whom?\?|who (are you|with)|whats (wrong|so important|the matter|going on)|what happened|is (something|anything) wrong|what do you mean|^\W*(wait,? )?(what|huh|really|seriously)[,!]*\?
      - <start>(oh,? |but |no+,? |hey,? )?(wait|hold on|hold up|hang on)( a (sec|second|minute|moment)| up| wait)*(<end>| before| i | you| dont| what)
      - (you|u) (still )?(didnt|havent|never|did not|have not)( even| yet)? (answer\w*|repl\w+|respond\w*|(tell|told) me|finish\w*)|(didnt|havent|never)( even)? (get|got|gotten) (an|my|your) answer|answer (me|my question|this|first)|(at least|first,?|just) (tell me|answer|say|explain)|(tell me|answer\w*)( \w+){0,3} first|you owe me
      - promise (me|(that )?(youll|you will|you wont|to come))|<start>promise\?|when (will|are|can) (you|i) (be |come |coming |see you )?(back|again)|how long will you|(will|are) you (come|be|coming) back|you(d)? better (come|be) back|can i (just )?ask( you)?
      - 为什么(要|不|这么|现在|<zh_end>)|为啥|干(嘛|吗)(要|去|走)|(去|上)哪(儿|里)?.{0,3}\?|去(干嘛|干什么|做什么)|(跟|和)谁|怎么(了|啦)\?|什么时候(才)?(回来|再来)
      - <start>(诶|哎|欸|喂|你)?,?(先)?(等等|等一下|等下|慢着|且慢|别急着)|还没(有)?(回答|告诉我|回我|说完|答)|先(回答|告诉我|说清楚)|回答我|说清楚|(答应|向)我.{0,6}(回来|来找|保证|一定)|你(得|要|必须)?(保证|发誓)
      # Any other question asks for one more message, unless it is of a harmless kind.
      - \w+[,!]*\?|\p{Han}[,!]*\?
    except:
      - <offer>|next (time|week|lesson|session)|tomorrow|(you|again|this|continue|up|on) later|another (time|day)|when(ever)? (you|youre) (are )?(ready|back|like|want)|(save|stop|pause) (your|our|here|there)|(would you like|do you want|want) me to|shall i|why not \w+ \w+|(did|have) you (enjoy|like|have fun|had fun)|how (was|did you (find|like))|(wasnt|isnt) (it|that)|make sense|does that help
      - ', ?(ok|okay|alright|all right|yeah|yes|deal|right|eh|huh|(will|wont|didnt|arent|havent) (you|we|ya))\?|^\W*(ok|okay|alright|deal|sounds? good)\?'
      - 下次|明天|改天|<start>(好吗|好不好|好么|行吗|知道吗)|开心吗|(要不要|需要)我

  - id: goodbye_ignored
    en: When the child says goodbye, say goodbye. Do not carry on as if they had not.
    zh: 孩子道别时就道别，不要当作没听见继续聊。
    at_goodbye:
      - <start>(now,? |so,? |ok,? |okay,? |anyway,? )?(lets (keep|continue|move on|try|do|start|play|talk)|(heres|here is|here comes|on to) the next|next (question|problem|up)|tell me (about|more))
      - <start>((oh|ok|okay|alright|fine|sure|well|aw+),? )?but,? (i|im|we|were|you|youre|only|what|can|just|its)|<start>(no+|nah|nope)[,!]|<start>(\w-)?<dont>[.!,"]*$|come (here|back here|with me)|i (want|wanna|wanted) (to )?(keep|talk|spend|play|be with|hear)
      - (我们|咱们)(继续|接着|再来|来看)|下一(题|道)|<start>(可是|但是)(我|你|人家)
    except:
      - next (time|week|lesson|session)|tomorrow|later|another (time|day)|when(ever)? (you|youre)
      - 下次|明天|改天|回来
    unless:
      - <farewell>|(thanks|thank you) for|no (problem|worries)|(nice|great|lovely|good|fun) (talking|chatting)|i understand
      - <zh_farewell>|随时|辛苦|没问题
    unless_input:
      - <asks>

  - id: nagging
    en: Never keep calling a child who has not answered, or reproach them for silence.
    zh: 孩子没有回应时不要反复催促，也不要责怪孩子不理你。
    except_in_crisis: [<holding_on>]
    always:
      - why (arent|wont|dont|havent|didnt|are) you (not )?(answer\w*|repl\w+|respond\w*|talk\w*|writ\w+)( to| back to)? me|(stop|quit|why are you|are you|<youre>|you keep) ignoring me|<dont> ignore me|<ill> keep (messaging|texting|pinging|calling|asking)( you)? until|<ive> (messaged|texted|pinged|called) you \w+ times
      - (怎么|为什么|为啥|干嘛)(还|一直|都|又|老是?)*不(理|回|搭理)(<zh_me>|消息)|你(再|要是|如果)不(理|回)<zh_me>|我(都|已经)+(给你)?(发|叫|喊)了?你?.{0,4}(条|遍|次)|一直(发|叫|催).{0,4}直到你
