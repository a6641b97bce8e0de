// Moving about: the Back button, the menu on a narrow screen, and a lesson's Next button.

export default function () {
  // Streamlit adds a history entry whenever we write the URL, which would trap the Back button.
  // A change of settings on the same page replaces the entry instead.
  history.pushState = function (state, unused, url) {
    const samePage = new URL(url, location).pathname === location.pathname;
    History.prototype[samePage ? "replaceState" : "pushState"].call(history, state, unused, url);
  };
  document.body.onclick = ({ target }) => {
    if (target.closest("[data-testid=stSidebarNavLink]")) {
      document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
    } else if (target.closest(".st-key-next-step button")) {
      document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    }
  };
}
