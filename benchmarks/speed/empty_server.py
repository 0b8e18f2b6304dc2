"""The floor under any server's cost: a FastAPI socket that receives frames and does nothing.

python -m benchmarks.speed.empty_server --port PORT
"""

import sys

import uvicorn
from fastapi import FastAPI, WebSocket

from handcue.server.run import UVICORN_OPTIONS

app = FastAPI()


@app.get("/readyz")
async def health() -> None:
    pass


@app.websocket("/v1/stream")
async def stream(socket: WebSocket) -> None:
    await socket.accept()
    await socket.receive()
    await socket.send_json({"type": "ready"})
    n_frames, receive = 0, socket.receive
    while (await receive()).get("text") != '{"type": "end"}':
        n_frames += 1
    await socket.send_json({"type": "summary", "frames": n_frames, "gestures": 0})
    await socket.close()


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[-1]), **UVICORN_OPTIONS)
