"use strict";

const messages = {
  missing: [
    "这个地址里没有报告的凭证。如果你刚在微信里选了“在浏览器打开”，请回到聊天，长按并复制完整的原始链接，再粘贴到这个浏览器的地址栏。",
    "This address lacks the key to the report. If you chose “Open in browser” in WeChat or another app, go back to the message, copy the whole link, and paste it into this browser’s address bar.",
  ],
  link: [
    "这个链接不完整或已过期。请重新打开你收到的原始链接，或向学校、平台索取新的链接。",
    "This link is incomplete or has expired. Open the link that you were sent, or ask the school or platform for a new one.",
  ],
  none: ["这个孩子目前没有学习报告。", "There is no report for this child."],
  later: ["暂时打不开报告，请稍后再试。", "The report cannot be opened just now. Please try again later."],
  signedOut: [
    "你已退出。要再看报告，请重新打开收到的链接。如果这是公用设备，请一并清除浏览记录。",
    "You have signed out. To see the report again, open the link that you were sent. On a shared device, clear the browsing history too.",
  ],
};
const labels = {
  zh: { language: "English", print: "打印", "sign-out": "退出", wechat: "要在浏览器里查看或打印，请回到聊天复制原始链接，再粘贴到浏览器。微信的“在浏览器打开”带不上报告的凭证。" },
  en: { language: "中文", print: "Print", "sign-out": "Sign out", wechat: "To read or print this in a browser, copy the original link from the chat and paste it there. WeChat’s “Open in browser” loses the key to the report." },
};
const messageByStatus = { 400: "link", 401: "link", 403: "link", 404: "none", 410: "none" };
const neutralTitle = document.title;
const toolbar = document.querySelector("nav");

// The open link, or null. The tab's storage has it too: that outlives a reload, and is one place to clear.
let link = null;

function keep(next) {
  link = next;
  try {
    sessionStorage.setItem("link", JSON.stringify(link));
  } catch {
    // With storage turned off, the link lasts until a reload.
  }
}

function kept() {
  try {
    return JSON.parse(sessionStorage.getItem("link"));
  } catch {
    return link;
  }
}

// parse takes from each field only what it can hold, since chat apps run a link on into the sentence around it.
function parse(fragment) {
  const fields = new URLSearchParams(fragment.replace(/&amp;/g, "&"));
  const field = (name, shape) => ((fields.get(name) || "").match(shape) || [""])[0];
  return {
    agent: field("agent", [...fields.keys()].pop() === "agent" ? /^.*[\p{L}\p{N}_-]/u : /.*/),
    token: field("token", /^[\w-]+(\.[\w-]+){0,2}/),
    language: field("language", /^(zh|en)/),
    weeks: field("weeks", /^\d+/),
  };
}

function explain(name) {
  const message = document.createElement("p");
  message.className = "empty";
  message.setAttribute("role", "status");
  message.innerText = messages[name].join("\n\n");
  document.querySelector("main").replaceChildren(message);
  document.title = neutralTitle;
  toolbar.hidden = true;
}

async function show(wanted) {
  const query = new URLSearchParams({ format: "html", language: wanted.language, weeks: wanted.weeks });
  // The address is relative, so that a proxy can serve the daemon under a path.
  const answer = await fetch(`v1/agents/${encodeURIComponent(wanted.agent)}/report?${query}`, {
    headers: { Authorization: `Bearer ${wanted.token}` },
    cache: "no-store",
  });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (wanted !== link) return; // The reader has signed out or moved on meanwhile.
  if (!answer.ok) return explain(messageByStatus[answer.status] || "later");

  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  document.querySelector("main").replaceWith(page.querySelector("main"));
  for (const weeks of document.querySelectorAll(".scroll")) weeks.scrollLeft = weeks.scrollWidth;
  for (const [id, label] of Object.entries(inEnglish() ? labels.en : labels.zh)) document.getElementById(id).textContent = label;
  toolbar.hidden = false;
}

function inEnglish() {
  return document.documentElement.lang === "en";
}

function load(next) {
  keep(next);
  if (!link) return explain("missing");
  if (!link.agent || !link.token) return explain("link");
  show(link).catch(() => explain("later"));
}

function arrive() {
  const fragment = location.hash.slice(1);
  // Browsers print the address on each sheet, so the token leaves it.
  history.replaceState(null, "", location.pathname);
  load(fragment ? parse(fragment) : kept());
}

document.getElementById("wechat").hidden = !navigator.userAgent.includes("MicroMessenger");
document.getElementById("language").addEventListener("click", () => load({ ...link, language: inEnglish() ? "zh" : "en" }));
document.getElementById("print").addEventListener("click", () => print());
document.getElementById("sign-out").addEventListener("click", () => {
  keep(null);
  explain("signedOut");
});
addEventListener("hashchange", arrive);
addEventListener("pageshow", arrive); // also when Back brings a frozen page to life
