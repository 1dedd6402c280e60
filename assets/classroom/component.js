// Streamlit's entry point for the class bar. It is called again whenever its data changes.
export default function ({ data, setTriggerValue }) {
  const url = new URL("class_bar.js", new URL(data.scriptUrl, location.origin));
  import(url.href).then(({ classBar }) => classBar.setPage(data, setTriggerValue));
}
