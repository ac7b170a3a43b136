// A file chooser that refuses oversize files before reading them, and sends names and bytes together.
function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const content = () => (file.size ? reader.result.slice(reader.result.lastIndexOf(",") + 1) : "");
    reader.onload = () => resolve([file.name, content()]);
    reader.onerror = () => reject(file.name);
    reader.readAsDataURL(file);
  });
}

export function render({ model, el }) {
  el.innerHTML = `<label class="drop"><span></span><input type="file"></label>`;
  const [title, input] = el.firstChild.children;
  title.textContent = input.ariaLabel = model.title;
  input.multiple = model.multiple;

  function send(given) {
    const files = [...given].slice(0, model.multiple ? undefined : 1);
    if (!files.length) return;
    const name = files.length > 1 ? `${files[0].name} with the others` : files[0].name;
    const size = files.reduce((sum, file) => sum + file.size, 0);
    if (size > model.limit) return model.send_msg({ name, fault: "size" });
    title.textContent = `Reading ${name}…`;
    Promise.all(files.map(encoded)).then(
      (files) => model.send_msg({ files }),
      (name) => model.send_msg({ name, fault: "read" }),
    );
  }

  model.on("handled", () => (title.textContent = model.title));
  input.addEventListener("change", () => {
    send(input.files);
    input.value = ""; // Or choosing the same file again would do nothing.
  });
  el.addEventListener("dragover", (event) => event.preventDefault());
  el.addEventListener("drop", (event) => {
    event.preventDefault();
    send(event.dataTransfer.files);
  });
}
