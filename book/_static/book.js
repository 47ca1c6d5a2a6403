// The theme links to a notebook, which a browser shows as raw JSON. Save it instead. It comes as a
// script, because a page that was opened from disk may load nothing else.
document.addEventListener("click", event => {
  const link = event.target.closest("a.btn[href$='.ipynb']");
  if (!link || link.protocol !== location.protocol || link.host !== location.host) return;
  event.preventDefault();
  window.saveNotebook = text => {
    const href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
    const download = link.pathname.split("/").pop();
    Object.assign(document.createElement("a"), { href, download }).click();
  };
  document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
});
