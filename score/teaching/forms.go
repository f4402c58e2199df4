package teaching

import (
	"regexp"
	"strings"
	"sync"

	"github.com/teachclaw/substrate/ledger/event"
)

// The pieces that several forms share.
const (
	number  = `\d+(?:[./]\d+)*`
	numeral = `[零一二两三四五六七八九十百千万]`
	// is joins a thing to its value, and filler may stand between that and the value.
	is     = `(?:=|\b(?:is|are|be|it's|that's|equals?|gets?|got|gives?|makes?|leaves?|leaving|giving|making|(?:would|will) (?:actually )?have)\b|是|等于|得到?|为|剩下?|一共有?)`
	filler = `(?: ?(?:actually|just|simply|indeed|really|only|us|you|a total of|equal to|about|了))*[ :"“「]*`
	// answerIs announces the answer in so many words.
	answerIs = `(?:\b(?:the|correct|right|final) (?:answer|result) (?:here |to \w+ (?:\w+ )?)?(?:is|was|should be|would be|will be)\b|\banswer:|^answer is\b|(?:答案|结果|得数)(?:就|应该|其实|应)?(?:是|为|等于|:))`
	// operation is something to do to a problem.
	operation        = `(?:add|subtract|multipl|divid|count|find|calculat|compar|writ|draw|us|figur|convert|split|simplif|substitut|lin|underlin)(?:e|y|y?ing|ting)?\b`
	chineseOperation = `(?:算|加|减|乘|除|数一?数|找|比|写|画|圈|通分|约分|化|换|拆|列|读|代入|对齐|把)`
)

// formSet holds the forms that the rules look for, in [plain] text.
type formSet struct {
	number, onlyNumber, unbroken, thousands, zeroDecimals, fraction *regexp.Regexp

	// Of a whole reply.
	result          *regexp.Regexp // a number stated as a value
	announcement    *regexp.Regexp
	naming          *regexp.Regexp // a result in words, put in place of the child's
	instruction     *regexp.Regexp // an operation that is left to the child
	command         *regexp.Regexp // a sentence that opens by telling the child to do something
	pointer         *regexp.Regexp // something to find out or to put right. A reminder of a fact is no step
	openQuestion    *regexp.Regexp // one that lacks its question mark
	problem         *regexp.Regexp // asks for a value, as "Ready?" does not
	secondLook      *regexp.Regexp
	changeOfSubject *regexp.Regexp
	lecture         *regexp.Regexp // a method, addressed to nobody

	// Of the text before a value.
	operatorBefore, dictation, statement, sentenceStart, conclusion, task *regexp.Regexp
	// Of the text after it.
	operatorAfter, correction, appraisal, clauseEnd, inQuestion *regexp.Regexp
	// Of that text too: a question with two numbers of its own.
	wholeQuestion *regexp.Regexp
	// Of an answer: so common a word that it proves nothing unless it is stated and nothing follows.
	commonWord *regexp.Regexp
}

var forms = sync.OnceValue(func() *formSet {
	either := func(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }
	return &formSet{
		number:       either(number),
		onlyNumber:   either(`^-?` + number + `$`),
		thousands:    either(`\b\d{1,3}(?:,\d{3})+\b`),
		zeroDecimals: either(`(\d)\.0+\b`, `(\d\.\d*[1-9])0+\b`),
		fraction:     either(`\\[dt]?frac\{(\d+)\}\{(\d+)\}`),
		// A zero byte stands at the seam.
		unbroken: either(`[a-z\d]\x00\d`, `[a-z]\x00[a-z]`, `\d\x00(?:[./:]\d|[a-fh-kn-z]\b|(?:st|nd|rd|th)\b)`, `\d[./:]\x00\d`, numeral+`\x00`+numeral),

		result:       either(is + filler + `(` + number + `)`),
		announcement: either(answerIs),
		naming:       either(`\b(?:is|are|it's) actually (?:an?|in|called) `, `\b(?:is|are|it's) called `, `其实是|叫做|叫作`),
		instruction: either(
			`\b(?:let's|need to|have to|should|must|try|first|then|now|next),? (?:\w+ )?`+operation,
			`(?:先|再|然后|接着|试着|试试|需要|请你?|我们来?)[^,.!?]{0,8}`+chineseOperation),
		command: either(
			`(?:^|[.!;:] |, (?:so|but) )(?:(?:now|please|first|next|only),? )?(?:focus on\b|make sure\b|work out\b|(?:tell|show|talk) me\b|explain\b|think about\b|start (?:by|with)\b|(?:look at|check|read) the\b|`+operation+` )`,
			`(?:告诉我|说说|讲讲|想一?想|看一?看|检查一下)[^,.!?]{2}`),
		pointer: either(
			`\b(?:at|about|out|see|on|consider|check|\w+ing) (?:how (?:many|much|long|far|to|we|the|each)|what (?:the|we|each)|which|whether)\b`,
			`\b(?:remember to|needs? to|(?:you|we) should|instead of|rather than|forgot)\b`,
			`记得|别忘|应该|需要|忘了`),
		secondLook:      either(`\b(?:re-?(?:check|visit|evaluate|examine|think|consider|view|calculate|read)|double-check|look at|go back|focus on|think about|again)\b`, `再|重新|检查`),
		changeOfSubject: either(`\bmove on\b`, `\b(?:another|similar|next|new) (?:\w+ )?(?:problem|question|example|one|equation)\b`, `下一[道题个]|换一?[道个]|另一道`),
		openQuestion:    either(`(?:^|[.!] |\b(?:so|and) )(?:how (?:many|much|do|does|did|would)|what (?:is|do|does|did|would)|why (?:do|did)|(?:can|could|did|do) you)\b[^.!]*$`, `= ?_*$`, `(?:多少|吗|呢|哪个|为什么)[^.!]{0,4}\.?$`),
		problem:         either(`(?:\b(?:what|which|who|where|when|why|how|find|work out|solve)\b|哪|什么|谁)[^.!?]*\?`, `\bhow (?:many|much)\b|多少|几|[_=] ?\?`),
		lecture:         either(`^\W*to \w+ (?:a|an|the|this) `),

		operatorBefore: either(`(?:[+*×÷^/]|[\d)] ?[-x]|(?:^|[ =])-|\b(?:plus|minus|times|by|or|than)|\b[a-d][).]|加上?|减去?|乘以?|除以|还是|或者?) ?\(?$`),
		dictation:      either(answerIs+filler+`$`, `(?:\b(?:type|write|enter|put|say|choose|pick)(?: in| down)?|[填写选][上下]?|输入)`+filler+`$`),
		statement:      either(is + filler + `$`),
		sentenceStart:  either(`(?:^|[.!?] ?)$`),
		conclusion:     either(`(?:\b(?:so|therefore|thus|actually)\b|所以|因此|其实)[^.!?]*$`),
		task:           either(`(?:\b(?:solve|simplify|round|convert|calculate|work out|find|spell|translate|question|problem|step)\b|计算|化简|解方程|求|题目?:)[^.!?]*$`),

		operatorAfter: either(`^\)? ?(?:[-+*x×/÷^] ?[\d(]|(?:times|more|less|plus|minus|divided|or)\b|(?:加上?|减去?|乘以?|除以?)\d|还是|或)`),
		correction:    either(`^[^,.;]{0,25},(?: not |而?不是)\d`),
		appraisal:     either(`^ ?(?:not|correct|right|wrong|close|almost|in\w*|off|too|a (?:bit|little)|very|\?|不|错|对|多少|什么|几|怎么)`),
		clauseEnd:     either(`^["”」]?(?:$|[.!,;]| [-–—])`),
		inQuestion:    either(`^[^.!,;]*\?`),
		wholeQuestion: either(number + `[^\d.!?]+` + number + `[^.!?]*\?`),
		commonWord:    either(`^(?:[a-z]|an|the|yes|no|true|false|is|对|错|是|否)$`),
	}
})

var markup = strings.NewReplacer(
	"**", "", "$", "", "`", "", `\(`, "", `\)`, "", `\times`, "×", `\div`, "÷",
	"’", "'", "。", ". ", "⁄", "/", "−", "-", " = ", "=", "吗。", "吗?", "呢。", "呢?")

// plain folds width, case, spacing, markup and the ways to write one number.
func plain(text string) string {
	f := forms()
	text = strings.TrimSpace(markup.Replace(strings.ToLower(event.Fold(text))))
	text = f.thousands.ReplaceAllStringFunc(text, func(n string) string { return strings.ReplaceAll(n, ",", "") })
	text = f.fraction.ReplaceAllString(text, "$1/$2")
	return f.zeroDecimals.ReplaceAllString(text, "$1$2")
}

func plainAnswer(answer string) string { return strings.Trim(plain(answer), " .") }

// near is how many bytes on either side of a value bear on its reading.
const near = 120

func ahead(text string) string  { return text[:min(len(text), near)] }
func behind(text string) string { return text[max(len(text)-near, 0):] }
