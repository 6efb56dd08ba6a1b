// The camera runs only while `state.camera` holds, which ends when the visitor leaves Live.

const LONGEST = 1280;
const camera = root.querySelector("#camera");
let opening = null; // resolves once the camera plays, or has failed

async function openCamera() {
  try {
    const video = { facingMode: "environment", width: { ideal: LONGEST } };
    camera.srcObject = await navigator.mediaDevices.getUserMedia({ video });
    await camera.play();
  } catch (error) {
    const cause = error.name === "NotAllowedError" ? "camera-denied" : "no-camera";
    set({ camera: false, notice: isSecureContext ? cause : "camera-needs-https" });
  }
}

function closeCamera() {
  camera.srcObject?.getTracks().forEach((track) => track.stop());
  camera.srcObject = null;
}

// Each change waits for the last, so a camera that is allowed too late is still closed.
let cameraOn = false;
followers.unshift(() => {
  if (cameraOn === state.camera) return;
  cameraOn = state.camera;
  opening = Promise.resolve(opening).then(cameraOn ? openCamera : closeCamera);
});

function snapshot(longest) {
  const scale = Math.min(1, longest / Math.max(camera.videoWidth, camera.videoHeight));
  const canvas = document.createElement("canvas");
  canvas.width = camera.videoWidth * scale;
  canvas.height = camera.videoHeight * scale;
  canvas.getContext("2d").drawImage(camera, 0, 0, canvas.width, canvas.height);
  return canvas;
}

async function cameraFrame() {
  if (!state.camera) return "";
  await opening;
  return camera.videoWidth ? snapshot(LONGEST).toDataURL("image/jpeg", 0.85) : "";
}

document.addEventListener("visibilitychange", () => document.hidden && set({ camera: false }));
on("click", "#take-photo", () => set({ tab: "live", camera: true }));
on("click", "#keep-frame", () => {
  const keep = (blob) => blob && takeFile(new File([blob], "camera.jpg", { type: blob.type }));
  snapshot(Infinity).toBlob(keep, "image/jpeg", 0.92);
});
