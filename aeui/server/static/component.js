// Streamlit's entry point. It is called again whenever the component's data or the theme changes.
const boardPromises = new WeakMap();

// The page starts to fetch Plotly before Streamlit is ready, unless its path had no route of ours.
function loadPlotly(src) {
  if (window.Plotly) return Promise.resolve();
  const newScript = Object.assign(document.createElement("script"), { id: "plotly", src });
  const script = document.getElementById("plotly") ?? document.head.appendChild(newScript);
  return new Promise((resolve) => script.addEventListener("load", resolve));
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!boardPromises.has(parentElement)) {
    const plotlyPromise = loadPlotly(data.plotlyUrl);
    const modulePromise = import(new URL(data.scriptUrl, location.origin).href);
    boardPromises.set(
      parentElement,
      modulePromise.then(({ Board }) => new Board(parentElement, data.socketUrl, plotlyPromise)),
    );
  }
  const boardPromise = boardPromises.get(parentElement);
  boardPromise.then((board) => board.setSession(data.sessionId, setTriggerValue));
  return () => {
    boardPromises.delete(parentElement);
    boardPromise.then((board) => board.close());
  };
}
