package dashboard

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// An explanation is an error in the page's language.
type explanation struct {
	Text     string
	Original string // as the log has it, if Text is a translation
}

// Explain words an error's message. Errors are made in English, wrap each other, and some are stored
// as text, so a Chinese page says each phrase that it knows, and keeps the whole message a click away.
// If it knows none, the message stands in English.
func (v *visit) Explain(message string) explanation {
	if v.Lang == english {
		return explanation{Text: message}
	}
	type said struct {
		at   int
		text string
	}
	var found []said
	for pattern, wording := range chinesePhrases() {
		if match := pattern.FindStringSubmatchIndex(message); match != nil {
			found = append(found, said{at: match[0], text: string(pattern.ExpandString(nil, wording, message, match))})
		}
	}
	if len(found) == 0 {
		return explanation{Text: "出现错误：" + message}
	}
	slices.SortFunc(found, func(a, b said) int { return cmp.Or(a.at-b.at, cmp.Compare(a.text, b.text)) })
	var phrases []string
	for _, phrase := range found {
		phrases = append(phrases, phrase.text)
	}
	return explanation{Text: strings.Join(phrases, "；") + "。", Original: message}
}

var chinesePhrases = sync.OnceValue(func() map[*regexp.Regexp]string {
	compiled := map[*regexp.Regexp]string{}
	for pattern, wording := range map[string]string{
		// A request
		`(\w+) must be a whole number from (\d+) to (\d+)`:           "参数 ${1} 必须是 ${2} 到 ${3} 之间的整数",
		`(\w+) must be true or false`:                                "${1} 必须是 true 或 false",
		`(\w+) must be an RFC 3339 time`:                             "${1} 必须是形如 2026-05-11T10:00:00Z 的时间",
		`on must be a date`:                                          "日期不得早于 1971 年，格式如 2026-05-11",
		`(\w+) must be one of ([\w, ]+)`:                             "${1} 必须是以下之一：${2}",
		`(\w+) is required`:                                          "缺少必填项 ${1}",
		`dim is not the name`:                                        "没有这个维度",
		`dim is not a ratio`:                                         "这个维度不是比率，无法比较",
		`the cursor is not one`:                                      "分页位置无效，请回到第一页",
		`the form cannot be read`:                                    "无法读取表单",
		`a sample holds from (\d+) to (\d+)`:                         "样本须包含 ${1} 到 ${2} 轮对话",
		`the label is stored`:                                        "标注已保存，将在下次同步后生效；本次同步失败",
		`teaching marks are reviewed on the sidecar`:                 "教学评价请到边车上审核",
		`cut short by a shutdown`:                                    "请求因停机或超时而中断",
		`the request failed`:                                         "请求失败，原因见守护进程的日志",
		`(?:is|are) (?:too (?:long|large)$|(?:longer|larger) than)`:  "内容超过了大小上限",
		`is not a (?:valid )?(?:time|date)|cannot be read as a time`: "时间无法识别",
		// Another server
		`(?:answered|status) 429|rate limited`:          "请求过于频繁，已被对方限流",
		`(?:answered|answered with status) ([345]\d\d)`: "对方返回状态码 ${1}",
		`asked for no requests until ([\dTZ:-]+)`:       "对方要求在 ${1} 之前不再发送请求",
		`host name does not resolve`:                    "无法解析对方的域名",
		`cannot be reached`:                             "无法连接到对方服务器",
		`did not answer in time`:                        "对方未在规定时间内响应",
		`broke off`:                                     "与对方的连接中断",
		`certificate is not trusted`:                    "对方的证书不受信任",
		`speaks plain HTTP`:                             "对方只支持 HTTP，但地址以 https:// 开头",
		`\bdatabase\b`:                                  "数据库出现问题",
		`token.*(?:expired|revoked|not valid)`:          "令牌已过期、被吊销或无效",
		// A judge
		`has not answered for (\d+) seconds`:           "已有 ${1} 秒没有响应",
		`a turn has waited more than five minutes`:     "有轮次已等待超过五分钟",
		`could not read (\d+) of its last (\d+) turns`: "最近 ${2} 轮中有 ${1} 轮未能评判",
		`seems to be unpaid`:                           "账户似乎已欠费",
		`check the API key`:                            "请检查 API 密钥",
		`check the URL and the model`:                  "请检查地址和模型名称",
		`set enable_thinking to false`:                 "请在 judges.model.extra_body 中把 enable_thinking 设为 false",
		`content filter`:                               "被服务商的内容过滤拦截",
		`too long for the model`:                       "对话超出了模型的长度上限",
		`raise max_tokens`:                             "回答被截断，请调大 max_tokens",
		`no verdict|no choices|not a chat completion`:  "模型没有给出可用的评判",
		// Traces and sources
		`(\d+) of the last (\d+) traced turns`:                 "最近 ${2} 轮链路追踪中有 ${1} 轮未能完整评判",
		`no reply is in their spans`:                           "span 中没有回复，请开启 SDK 的内容采集",
		`the sender masked`:                                    "文本已被发送方脱敏，请对此导出器关闭脱敏",
		`raise (?:the sender's|its) (OTEL_\w+) and (OTEL_\w+)`: "文本被截断或丢弃，请调大发送方的 ${1} 和 ${2}",
		`an unserialised object`:                               "文本处是未序列化的对象，请记录回复本身",
		`the query failed.*\(SQLSTATE (\w+)\)`:                 "查询失败（SQLSTATE ${1}）",
		`every row that it gave was refused`:                   "拉取到的每一行都被拒收，原因见“最近的无效行”",
		`the pull did not end within`:                          "拉取超时",
		// The webhook and the fleet
		`did not take a notice, and (\d+) wait`:         "webhook 未接收通知，有 ${1} 条在等待",
		`webhook refused are set aside: (\d+)`:          "有 ${1} 条通知被 webhook 拒绝，已搁置",
		`error code (-?\d+); check`:                     "对方返回错误码 ${1}，请检查 webhook 的格式、密钥和关键词",
		`asks for fewer messages`:                       "对方要求降低发送频率",
		`cannot be shipped are set aside: (\d+)`:        "有 ${1} 个智能体的数据无法上传，已搁置",
		`substrate fleet accept`:                        "集群已暂停接收此账本，需要管理员运行 substrate fleet accept",
		`position keeps changing`:                       "集群中的上传位置不断变化，可能有另一个边车在使用此数据目录的副本",
		`does not answer as a fleet|takes no incidents`: "该地址上的服务不是集群，或版本过旧",
		`left out (\d+) incidents`:                      "集群拒收了 ${1} 条安全事件或通知，请检查令牌是否绑定了其他智能体",
		`is not carried out yet`:                        "集群下发的指令尚未执行",
		// The daemon
		`disk (?:is|was) (?:nearly )?full|no space left|free space|[MG]iB (?:is )?free`: "磁盘空间不足",
		`damaged`:                               "账本中有数据损坏",
		`restart to find out`:                   "写入结果不明，请重启守护进程",
		`too much arrived at once`:              "同时到达的数据过多",
		`(\d+) set aside, while the rest go on`: "有 ${1} 个智能体被搁置，其余照常运行",
		`no text expires`:                       "时钟不可信，文本暂不过期；请校正时钟，或运行 substrate confirm-date",
		`another program held this port`:        "启动时此端口被其他程序占用，发往该端口的令牌会被它收到；请停止该程序并重启守护进程",
		`permission denied`:                     "没有访问权限",
		// The agent's notes
		`memory: (.+) was cut`:        "笔记 ${1} 超出预算，只保留了开头和最新的部分",
		`memory: (.+) has a scope`:    "笔记 ${1} 的 scope 无效，按 child 处理",
		`memory: (.+) reveals`:        "笔记 ${1} 透露了智能体的评分，相关内容不会进入家庭报告",
		`memory: (.+) has characters`: "笔记 ${1} 含有无法读取的字符，请保存为 UTF-8",
		`memory: (.+) was skipped`:    "笔记 ${1} 已被跳过",
		`memory: (\d+) more files`:    "另有 ${1} 个文件被跳过",
	} {
		compiled[regexp.MustCompile(pattern)] = wording
	}
	return compiled
})
