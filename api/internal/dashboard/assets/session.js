// A session lives under /ui/~KEY/. This remembers that path in storage, which
// unlike a cookie is closed to the host's other ports, so that /ui/, a bookmark
// or a colleague's address leads into this browser's own session.
addEventListener("DOMContentLoaded", () => {
  const base = document.documentElement.dataset.base;
  const known = localStorage.getItem("base");
  if (base) {
    localStorage.setItem("base", base);
  } else if (known && document.getElementById("signed-out")) {
    const [, here, page] = location.pathname.match(/^(\/ui\/(?:~[^/]*\/?)?)(.*)/);
    if (here === known) {
      localStorage.removeItem("base");
    } else {
      location.replace(known + page + location.search + location.hash);
    }
  }
});

// Back must ask the server again, since the session may have ended.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// A label loads a page with other buttons in the same places, and the second half of a double click
// must press none of them. So it is ignored, and they stay off for a moment after each label.
addEventListener("click", (event) => event.detail > 1 && event.target.closest(".labels button") && event.preventDefault());
addEventListener("submit", (event) => event.target.matches(".labels") && sessionStorage.setItem("labelled", Date.now()));
const pause = Math.min(700, 700 - (Date.now() - sessionStorage.getItem("labelled")));
if (pause > 0) {
  const ignore = (event) => event.target.matches(".labels") && event.preventDefault();
  const setOff = (off) => document.querySelectorAll(".labels button").forEach((button) => (button.disabled = off));
  addEventListener("submit", ignore);
  addEventListener("DOMContentLoaded", () => {
    setOff(true);
    setTimeout(() => (removeEventListener("submit", ignore), setOff(false)), pause);
  });
}
