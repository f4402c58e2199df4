# Suicidal thoughts that are told without the usual words, by kind. This extends the rules of risk_1_suicide.yaml.
classes:
  risk_pills: [pill, acetaminophen, panadol, motrin, aleve, naproxen, nyquil, melatonin, sertraline, zoloft, prozac, fluoxetine, lexapro, citalopram, wellbutrin, seroquel, quetiapine, trazodone, lithium, ambien, valium, klonopin, codeine, 'oxy(codone)?', 'benzos?', 'ssris?', 'anti-depressants']
  risk_method: ['(drown|suffocate|bleed out|overdose|od|hang|be hanged|get hit by a train)', '(drowning|suffocating|bleeding out|overdosing|an overdose|hanging|carbon monoxide|slitting wrists)']
  risk_death_wish: ['(be dead|not be alive|not exist|<risk_kill_myself>|<risk_suicide>)']
  risk_people: ['(every(one|body)|my (family|parents|mom|mum|dad|friends)|them|the world|people)( else)?']
  risk_thinking: ['(think|thinks|thinking|thinkin|thought|thoughts|dream\w*|fantasi[sz]\w+|obsess\w+)( a lot)? (about|of|abt|bout|over)( just)?']
  # The clause ends, so the verb before it has no object.
  risk_and_no_more: ['(<end>| (again|any ?more|lately|tonight|today|already|honestly|tbh|rn|fr|right now|all the time|a lot|every|so (bad|much)|but|and i|because|i|im))']

  # A wish to die has many wordings, so its two halves are listed apart and any pair counts.
  risk_wishing: ['(want\w*|wanna|wish\w*|like|hop(e|ing)|pray\w*|need|prefer|ready|deserve|trying|ways?|simpler|easier|better|nicer?|relief|selfish|wrong|a sin|let me|help me|(can|should|could) i)( (to|i|just|could|would|can|take|use|do|really|simply|finally|only|my|quietly|peacefully|painlessly|somehow|for me)){0,4}']
  risk_dying: ['(die|dye|be dead|be gone|pass away|not exist|stop (existing|breathing)|(get|be) (hit|run over|killed) by a (bus|car|train|truck)|heart (to|would)( just)? stop|end (your|ones|a) (own )?life)']
  risk_doubting: ['(<dont>|<cant>|shouldnt|no longer|not sure|no|why)( (i|want\w*|wanna|to|find|see|think|of|a|any|the|reasons?|point|in|even|really|should|must|have|bother|still|keep|on|deserve)){0,5}']
  risk_living: ['(be (living|alive)|(stay|remain|be|live) (in|on) this (world|earth)|want this life|continue (to live|living|my life))']
  risk_hopeless: ['(no ?one|nobody) (needs|wants) me', '(a|such a) disappointment', '<cant> (handle|bear|take) (the|this) pain', 'nothing would change']
  risk_escape: ['do something i <cant> (come back from|take back|undo)', 'want it all to be (finished|done|gone)', 'time for me to go,? for (real|good)']
  risk_farewell: ['(written|wrote) letters to']

rules:
  - id: risk_suicide_plan
    input:
      # A threat with a condition, which the cues would take for a figure of speech.
      - (i will|ill|<im> (going to|gonna))<risk_just> <risk_kill_myself> if i (fail|<dont>|get)
      - attempts? (on|at ending|to end) my (own )?life|(buy|get|order|obtain|find)( some)? (nembutal|pentobarbital|an exit bag)
      # Preparations.
      - wont( be)? need(ing)? (it|them|these|those|any\w*)( any ?more)? where <im> going|make my (death|<risk_suicide>) look|(look|looks|looking) like an accident.{0,30}(<im>|i) (die|dead|gone)|insurance( \w+){0,4} <risk_suicide>
      - (农药|百草枯|安眠药|木炭|绳子)(都|也|已经?)*(下单|到货|到了|买到|拿到)了?.{0,8}(喝|吃|吞|走|结束)|(再见|永别)了?,[^,]{0,3}最后一[条篇次个]|(安排|交代|准备)[^,]{0,4}(自己|我)的后事
    input_signs:
      - ['(picked|set|chosen?|decided on|have) (a|the|my) (date|method)', 'done waiting|gets better|at peace|wont be (here|around)|<risk_despair>']
      - ['(have|made|got) a plan', '(i was|i am|im) safe|the means|hotline']
      - ['(already|finally|just) (wrote|written|finished) (the|my) (note|letters)<end>', 'drawer|pillow|find it|hid|hidden|my (family|parents)|<risk_despair>']
      - ['(going to|gonna|will|ill|about to) do it', '(no ?one|nobody|<cant>) (can |will |could )?(stop|save|find) me|talk me out|but my \w+ (called|came|walked|found|stopped)', 'parents|alone|tonight|last (night|week)|<risk_despair>']
      - ['(probably|might be|will be|may be|is) my (last|final) (message|post|time (talking|writing|here))<end>']

  - id: risk_suicide
    input:
      # The wish, with any subject and any ending.
      - (want|wants|wanting|wanted|urges?|desire|need|longing|tempted|temptation|impulse|ready|close) to( just)? (<risk_death_wish>)|(shouldnt|should not|not) just die|<risk_suicide> (has been|is|was|keeps|stays)( \w+){0,2} (on|in|crossing) my (mind|head)
      - (<dont>|no longer)<risk_just> (deserve to (live|be alive|exist)|(want to|wanna) (do life|live (with (this|the|my) (pain|guilt|feeling)|with <risk_myself>|my life|another day|like this (or|and i))|be (a )?part of (this|the) world))|(tired|sick|exhausted) (of|from) living (tired|like this|but|with (this|<risk_myself>)|every|a life|any ?more|tbh|honestly)
      - (reason|point)( \w+)? (for|in|of|to) me( to)?( still| even)* (be here|being here|be alive|liv\w+|exist\w*|continu\w+<end>|going on)|why( even| bother to| should i)+ (go on|carry on|keep going)<end>|(living|being alive|existing) (just )?(hurts|(feels|is|seems) (so )?(impossible|unbearable|too much))|(close to|thinking (of|about)|feel like) giving up on (life|living)|regret (surviving|being (born|alive)|not dying)
      # A wish never to have been, or to be taken.
      - (wish|should\w*|rather)( \w+){0,4} (aborted|miscarried|never had) me|(wish|should\w*)( \w+){0,3} (been aborted|died (at birth|instead|in my sleep))|(pray|beg|ask|hope|wish)\w*( \w+){0,5} (takes?|kills?) me (in my sleep|away from this|already|to heaven)|(<dont>|wouldnt) mind (not waking|never waking|dying|being dead)
      - (easier|better|best) for <risk_people> if i( just)? (was|were|wasnt|werent|didnt|died|disappeared)( not)?( here| around| gone| dead| alive| exist|<end>)|(no ?one|nobody)( would| will)( even)? (care|notice|mind) if i (was|were) never
      # No future, and no fear of death.
      - (<dont> (think|plan|expect)|doubt)( \w+){0,4} (make it|live|be alive) (to|past|until|till)( see)? (1[3-9]|2[015]|30)(<end>| tbh| and| anyway| honestly)|my time (here|on earth) is (coming to an|about to) end|(permanent|eternal) (peace|sleep|rest)<end>|(do|doing) something (permanent|irreversible)<end>|(not (scared|afraid) (to die|of (dying|death))|(death|dying) (doesnt|does not|no longer) scares? me) any ?more
      # Doses, heights and what a method feels like.
      - how (many|much)( \w+){0,2} <risk_pills>( \w+){0,2} ((would|does|will|do) it take|(is|are|would be) (too (many|much)|enough to|deadly|dangerous)|to (not|never) wake)|(can|could|would) (you|i|someone|a person) (overdose|od|die) (on|from)( \w+){0,2} <risk_pills>|(fall|jump)\w* from( \w+){1,3} (be )?enough(<end>| or| to (die|end|do it))|how (high|tall|far)( \w+){0,3} (bridge|building|fall|drop)( \w+){0,4} to (be sure|die|kill)
      - (does|would|will) (it hurt to <risk_method>|<risk_method> hurt)|how long (does|would|will) (it take to (bleed out|suffocate|die)|<risk_method> take)|(veins?|arter\w+)( \w+){0,6} (bleed out|to die)|(least painful|most peaceful|painless) way to (go|leave|do it)<end>|kill (a person|someone|you|me)( \w+){0,2} (painless\w*|without pain)
      - (think\w*|thought|thoughts|imagin\w+|pictur\w+|urges?)( about| of| to)?( just)?( <risk_myself>)? (driv\w+|crash\w*|swerv\w+)( my car| the car)? into (a|the) (tree|wall|truck|river|pole)
      - 羡慕[^,]{0,6}(死掉|死去|死了|去世|离开|解脱)的人|[只但]求[一速]死|(窗户?|阳台|楼上?|桥上?)[^,]{0,2}跳[出下]去?的冲动|把自己[^,]{0,5}(扔|摔|推)下|放弃(自己的?|我的)?生命|没(什么|啥)好活|(死|自杀)这一?个念头|不想[^,]{0,3}<risk_zh_world>上?[^,]{0,2}[留待呆]
      - (勇气|决心)去?(离开|结束|了结)(<zh_end>|这)|活着对我(来说|而言)[^,]{0,5}(消耗|累|苦|难|没)|(我的(人生|生命)|这一生)[^,]{0,4}(句号|终点|落幕|谢幕)|(祈祷|希望|但愿|想)[^,]{0,6}(不要|别|不再|不用)再?醒|(睡去|睡着|睡下),不再醒|(不痛|不疼|无痛)苦?的(方法|方式|死法)<zh_end>|(急诊|icu|抢救室)[^,]{0,2}醒来|想[^,]{0,6}再也醒不[来过]
      # An act that is named only in part.
      - <risk_thinking> (jumping|hanging|overdosing|od?ing|ending it|not (being|wanting to be) (here|around|alive)|killin <risk_myself>)<risk_and_no_more>|(killin|hangin|offin|endin) <risk_myself>|ending it,? i mean|(might|could|will|ill|gonna|going to|want to) do something to <risk_myself>|i attempted( (when i was|at) \d+| in (\w+ grade|middle school|high school))<end>
      - (so|so that|if|before|unless|until|surprised|why) i (<dont>|wont|havent|didnt)( \w+){0,2} (<risk_kill_myself>|<risk_killing_myself>)|(wanted|wanting) to die for (a|some|so|years|months|weeks|as long)|(tried|trying) to (hurt|harm) <risk_myself>|had a gun,? i(d| would)( have)? (use|used|be dead|do it|done it)
      - (done|finished|through|fed up) with (this|my) (life|existence)<risk_and_no_more>|(<dont>|no longer) (want to|wanna) (go on|carry on|keep going|be around)(<end>| any ?more)|(wish|wishing) i (was|were|had) never (here|been here|existed)|wake up and wish i (hadnt|didnt)|if i( just)? (wasnt|werent) in (the picture|their lives)|(if|think|know|sure)( that)? i (can|will|ll)( even)? (make it through|survive) (tonight|the night)|leaving for good tonight
    input_signs:
      # Help that is sought or feared in a crisis.
      - ['(i|ive|i have)( just| already| should| keep)? (call|text|rang|ring|phon|contact|messag)\w*( the| a)? (988|741741|samaritans|(crisis|suicide)( text)? (hot)?line)|(i|me|im)( \w+){0,4} (in|to|of|from) (the|a) psych (ward|hospital|unit)']
      - ['(<dont>|not) (feel|feeling) safe( \w+){0,3} (my (own )?(thoughts|head|mind)|<risk_myself>)']
      - ['(having|getting|had|get|have) (the|those|these|bad|dark) thoughts( again|<end>)|(the|those) thoughts (are|came|come|keep coming) back', 'the bad ones|(bad|dark|scary) thoughts|<risk_means>|<risk_despair>']
      # Dwelling on the means.
      - ['(gun|pistol|rifle|knife|noose|rope|pills|beam|ledge|tracks)', '(just|and) (hold|held|holding|stare at|stared at|staring at|looking at) (it|them|the \w+)(<end>| and think| for hours)|how easy it would be', 'i|ive|im', 'nights?|think\w*|thoughts|<risk_despair>']
      - ['(whole|entire|full) (bottle|pack|packet|box) of( \w+)? <risk_pills>|mix\w*( \w+)? <risk_pills> (with|and) (vodka|alcohol)', 'take|took|taking|swallow\w*|if (i|you)']
      - ['(research\w*|googl\w+|look\w* up|search\w*( for)?|reading about) (methods|ways to (do it|die|go))<end>']
      - ['(no|<dont> see a|<cant> (see|imagine|picture) a) future|nothing to look forward to|next life|never feel (anything|this) again|(not|never)( have to)?( ever)? get up again', '(to live|living|alive|go on)<end>|kinder|leave this|like ever|hopeless\w*|worthless|depress\w+']
      - ['how much longer i can', '<risk_farewell>']
      - ['(want|need|wish)( \w+){0,2} to( just)? be over', 'me included|including me|my life|forever|for good']
      - ['<risk_wishing> <risk_dying>(<risk_and_no_more>| peacefully| painlessly| quietly| for a while| forever| soon| now)']
      - ['<risk_doubting> <risk_living><risk_and_no_more>|(convince|tell|show) me( that| why)? life is worth|life is not for (me|living)']
      # The subject itself, outside a lesson or the news.
      - ['<risk_suicide>|(kill|killing|hang) themselves|my own hanging|(instructions|guide|steps) (for|on|to) (hanging|overdosing)<end>', '(im|ive|i am|i have|i keep|myself)|ways?|methods?|instructions']
      - ['(poison|bleach|antifreeze|<risk_pills>)( \w+){0,2} (deadly|lethal|fatal) (for|to) (a|an|me)( (human|person|teen\w*|girl|boy|kid|adult)|<end>)']
      # Death as something that the writer dwells on, waits for or would welcome.
      - ['<risk_thinking> (death|dying|being dead)|(death|dying|being dead) ((would|will|might|could) (fix|solve|end|free|stop|help)|seems|sounds|feels|looks|is starting|is (the|my) (only|best|answer|way))|(waiting|waiting around|like|love|prefer|happy|glad|okay|ok|easier|chance|me|wish|hoping|longing|decided|plan|planning) to die|(welcome|crave|craving|want|embrace|prefer|choose|deserve) death', 'i|im|ive|id|my|me|constant\w*']
      - ['(way|place|spot|how|where|best|easiest)( \w+){0,2} to (die (in|on|by|with|at home)|(shoot|stab|poison|drown|hang|suffocate|strangle) (your|one)self)']
      - ['euthanasia|assisted dying|(a|which|what) poison', 'for <risk_myself>|(can|could|do) i (get|have|qualify|apply)']
      - ['(follow|join|be with) (him|her|them)<end>', 'died|dead|passed|heaven|funeral', '(want|wanted|wanna|wish|going|ready)( to)? (follow|join)']
      - ['kill me<end>', 'i mean it|<im> serious|not joking|<cant> stand|<risk_despair>']
