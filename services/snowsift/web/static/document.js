// Brings the highlighted sentence into view, once the scan has taken its room.

await document.querySelector(".scan img")?.decode().catch(() => {});
const found = document.querySelector(".found") ?? document.querySelector("mark");
if (found?.getBoundingClientRect().bottom > 0.9 * innerHeight) found.scrollIntoView({ block: "center" });
