"""Where the page's hand tracker comes from. `page/tracker.js` holds its script's hash."""

from pathlib import Path

TRACKER_PACKAGE = "@mediapipe/hands@0.4.1675469240"
TRACKER_CDN = f"https://cdn.jsdelivr.net/npm/{TRACKER_PACKAGE}/"
_FILES = (
    "hands.js",
    "hands.binarypb",
    "hand_landmark_full.tflite",
    "hands_solution_packed_assets.data",
    "hands_solution_packed_assets_loader.js",
    "hands_solution_simd_wasm_bin.js",
    "hands_solution_simd_wasm_bin.wasm",
)


def checked_folder(folder: Path) -> Path:
    for name in _FILES:
        if not (folder / name).is_file():
            raise ValueError(
                f"{folder} has no {name}. Run `npm install {TRACKER_PACKAGE}`, "
                "and give the folder node_modules/@mediapipe/hands"
            )
    return folder
