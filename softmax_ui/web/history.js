// Streamlit adds a history entry whenever we write the URL, which would trap the Back button.
// A change of settings on the same page replaces the entry instead.

export default function () {
  history.pushState = function (state, unused, url) {
    const samePage = new URL(url, location).pathname === location.pathname;
    History.prototype[samePage ? "replaceState" : "pushState"].call(history, state, unused, url);
  };
}
