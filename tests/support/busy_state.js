// Runs in every page before its own scripts, and defines isAppBusy() for browser_fixtures.py.
(() => {
  const RERUN_MESSAGE_TAG = 0x5a; // the first byte of Streamlit's BackMsg.rerun_script
  const STATE_UPDATE_MS = 100; // from Streamlit's first answer until its attributes show the rerun
  let rerunStartTime = -Infinity; // Infinity while the server has not answered

  const sendMessage = WebSocket.prototype.send;
  WebSocket.prototype.send = function (data) {
    if (this.url.includes("_stcore/stream") && data[0] === RERUN_MESSAGE_TAG) {
      rerunStartTime = Infinity;
      const recordAnswer = () => (rerunStartTime = Math.min(rerunStartTime, performance.now()));
      for (const type of ["message", "close"]) this.addEventListener(type, recordAnswer, { once: true });
    }
    return sendMessage.call(this, data);
  };

  function isStreamlitBusy({ dataset }) {
    if (dataset.testConnectionState !== "CONNECTED") return false;
    const isRerunning = dataset.testScriptState !== "notRunning";
    const isLoading = document.querySelector("[data-testid=stSkeleton]");
    const isSliding = document.querySelector("[data-testid=stSidebar]")?.getAnimations().length;
    return isRerunning || isLoading || isSliding || performance.now() < rerunStartTime + STATE_UPDATE_MS;
  }

  function isBoardBusy({ board, dataset }) {
    return board?.socket && dataset.connected === "true" && !board.socket.isIdle;
  }

  window.isAppBusy = () => {
    const app = document.querySelector("[data-testid=stApp]");
    return Boolean(app && isStreamlitBusy(app)) || [...document.querySelectorAll(".board")].some(isBoardBusy);
  };
})();
