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
