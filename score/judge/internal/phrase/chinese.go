package phrase

import (
	"strings"
	"sync"
)

// pairs gives the traditional, then the simplified form of the characters that the built-in rules use.
const pairs = "" +
	"丟丢 並并 乾干 亂乱 佈布 併并 來来 侖仑 侷局 係系 俱具 倆俩 倉仓 個个 們们 倖幸 傘伞 備备 傢家 傳传 " +
	"傷伤 傾倾 僅仅 價价 儘尽 優优 兒儿 內内 兩两 凍冻 別别 刪删 則则 剋克 剛刚 劃划 劇剧 劉刘 勁劲 動动 " +
	"勝胜 勞劳 勵励 勸劝 區区 卻却 厭厌 厲厉 參参 員员 唸念 問问 喫吃 單单 喲哟 嗎吗 嗚呜 嘍喽 嘗尝 噹当 " +
	"嚇吓 嚐尝 嚥咽 嚮向 嚶嘤 國国 圍围 園园 圓圆 圖图 堅坚 報报 場场 塊块 墊垫 壓压 壞坏 壯壮 壺壶 夠够 " +
	"夢梦 夥伙 妳你 姊姐 姦奸 媽妈 孃娘 學学 實实 寧宁 寫写 寵宠 寶宝 將将 專专 尋寻 對对 導导 尷尴 屍尸 " +
	"層层 屬属 崙仑 帥帅 師师 帶带 幣币 幫帮 幹干 幾几 廁厕 廚厨 廠厂 廢废 弔吊 張张 強强 彆别 後后 從从 " +
	"復复 徹彻 悶闷 惡恶 愛爱 態态 慮虑 慼戚 慾欲 憐怜 憲宪 憶忆 應应 懲惩 懶懒 戀恋 戲戏 戶户 拋抛 捨舍 " +
	"捲卷 掃扫 掛挂 換换 損损 搶抢 摟搂 摺折 撐撑 撓挠 撥拨 撫抚 撿捡 擇择 擊击 擋挡 擔担 據据 擠挤 擾扰 " +
	"攔拦 攝摄 敗败 敵敌 數数 斷断 於于 昇升 時时 暈晕 曆历 曬晒 書书 會会 東东 桿杆 條条 棄弃 棟栋 業业 " +
	"極极 榮荣 樂乐 樓楼 標标 樣样 樹树 橋桥 機机 檢检 檯台 欄栏 歐欧 歡欢 歲岁 歷历 歸归 殘残 殺杀 毀毁 " +
	"毆殴 毬球 氣气 決决 沒没 沖冲 洩泄 淚泪 淨净 減减 渾浑 準准 溼湿 滅灭 滾滚 滿满 漲涨 漿浆 潰溃 濕湿 " +
	"為为 烏乌 無无 煙烟 煩烦 熱热 燒烧 燙烫 營营 燬毁 爛烂 爲为 爺爷 牀床 牆墙 牽牵 獎奖 獨独 獻献 現现 " +
	"環环 產产 畢毕 畫画 當当 痠酸 癟瘪 癡痴 癢痒 癥症 癮瘾 發发 盃杯 盡尽 監监 睏困 睜睁 瞞瞒 瞭了 砲炮 " +
	"確确 碼码 磚砖 祕秘 禍祸 禎祯 禮礼 種种 稱称 積积 筆笔 箇个 節节 範范 簡简 簽签 籃篮 籤签 紂纣 約约 " +
	"紅红 級级 紮扎 細细 終终 結结 絕绝 給给 統统 綁绑 經经 綜综 綫线 維维 網网 綵彩 緊紧 緒绪 線线 編编 " +
	"練练 緻致 縊缢 總总 績绩 繩绳 繫系 繼继 續续 纔才 罰罚 罵骂 羅罗 羨羡 義义 習习 聞闻 聯联 聰聪 聲声 " +
	"聽听 脅胁 脈脉 脣唇 脫脱 腦脑 腳脚 膚肤 膩腻 臉脸 臥卧 臺台 與与 興兴 舉举 菸烟 萬万 葉叶 著着 蒐搜 " +
	"藥药 蘋苹 蘭兰 處处 號号 蟲虫 蠶蚕 衝冲 裏里 補补 裝装 裡里 製制 複复 褲裤 褻亵 見见 規规 視视 親亲 " +
	"覺觉 訂订 計计 討讨 託托 記记 設设 許许 訴诉 診诊 註注 証证 評评 詞词 詢询 試试 詩诗 話话 該该 詳详 " +
	"誌志 認认 誒诶 誘诱 語语 誤误 說说 説说 誰谁 課课 談谈 請请 論论 諾诺 講讲 謝谢 謠谣 證证 識识 譯译 " +
	"議议 護护 讀读 變变 讓让 豬猪 貓猫 負负 貨货 責责 買买 費费 資资 賓宾 賞赏 賣卖 賤贱 賬账 賸剩 購购 " +
	"贅赘 贈赠 趕赶 跤交 跼局 蹤踪 躍跃 車车 軌轨 軍军 軟软 較较 輕轻 輩辈 輸输 轉转 辦办 辭辞 農农 迴回 " +
	"這这 連连 週周 進进 遊游 運运 過过 達达 違违 遠远 適适 遲迟 選选 遺遗 還还 邊边 鄰邻 醜丑 醫医 針针 " +
	"釦扣 鈍钝 鉛铅 銀银 銷销 鋰锂 錄录 錢钱 錯错 錶表 鍾钟 鎖锁 鏡镜 鐘钟 鐵铁 鑽钻 長长 門门 閃闪 閉闭 " +
	"開开 間间 閨闺 閱阅 闆板 關关 陞升 陣阵 陽阳 隊队 隨随 險险 隱隐 隻只 雙双 雞鸡 離离 難难 電电 靜静 " +
	"響响 頂顶 項项 須须 預预 頓顿 領领 頭头 頸颈 頻频 顆颗 題题 顏颜 願愿 類类 顧顾 顯显 颱台 飯饭 養养 " +
	"餓饿 餘余 館馆 餵喂 饞馋 馬马 騙骗 騷骚 驗验 驚惊 體体 髮发 鬆松 鬍胡 鬚须 鬧闹 鬱郁 魚鱼 鯊鲨 鳥鸟 " +
	"鹹咸 麗丽 麵面 麼么 麽么 黃黄 點点 黨党 齡龄 齣出 龍龙 龜龟 "

const firstHan, lastHan = 0x4E00, 0x9FFF

// simplified is indexed by character, since every character of every message is looked up.
var simplified = sync.OnceValue(func() *[lastHan - firstHan + 1]uint16 {
	table := new([lastHan - firstHan + 1]uint16)
	for pair := range strings.FieldsSeq(pairs) {
		forms := []rune(pair)
		table[forms[0]-firstHan] = uint16(forms[1])
	}
	return table
})

func isHan(r rune) bool { return firstHan <= r && r <= lastHan }

// hanBytes is the length in UTF-8 of a character for which isHan holds.
const hanBytes = 3

// leadingHan returns the Chinese character that s begins with, or 0. It is quicker than decoding any rune.
func leadingHan(s string) rune {
	if len(s) < hanBytes || s[0]&0xF0 != 0xE0 || s[1]&0xC0 != 0x80 || s[2]&0xC0 != 0x80 {
		return 0
	}
	if r := rune(s[0]&0x0F)<<12 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F); isHan(r) {
		return r
	}
	return 0
}

// simplify returns the simplified form of a character for which isHan holds.
func simplify(r rune) rune {
	if s := simplified()[r-firstHan]; s != 0 {
		return rune(s)
	}
	return r
}
