// A file chooser that refuses an oversize file before reading it, and sends name and bytes together.
export function render({ model, el }) {
  el.innerHTML = `<label class="drop"><span></span><input type="file"></label>`;
  const [title, input] = el.firstChild.children;
  title.textContent = input.ariaLabel = model.title;

  function send(file) {
    if (!file) return;
    if (file.size > model.limit) return model.send_msg({ name: file.name, fault: "size" });
    title.textContent = `Reading ${file.name}…`;
    const reader = new FileReader();
    reader.onload = () => {
      const content = reader.result.slice(reader.result.lastIndexOf(",") + 1);
      model.send_msg({ name: file.name, content: file.size ? content : "" });
    };
    reader.onerror = () => model.send_msg({ name: file.name, fault: "read" });
    reader.readAsDataURL(file);
  }

  model.on("handled", () => (title.textContent = model.title));
  input.addEventListener("change", () => {
    send(input.files[0]);
    input.value = ""; // Or choosing the same file again would do nothing.
  });
  el.addEventListener("dragover", (event) => event.preventDefault());
  el.addEventListener("drop", (event) => {
    event.preventDefault();
    send(event.dataTransfer.files[0]);
  });
}
