"""The floor under any server's cost: a FastAPI socket that receives frames and does nothing.

python benchmarks/empty_server.py PORT
"""

import sys

import uvicorn
from fastapi import FastAPI, WebSocket

from handcue.server.run import UVICORN_OPTIONS

app = FastAPI()


@app.websocket("/v1/stream")
async def stream(socket: WebSocket) -> None:
    await socket.accept()
    await socket.receive()
    await socket.send_json({"type": "ready"})
    n_frames = 0
    while await socket.receive_text() != '{"type": "end"}':
        n_frames += 1
    await socket.send_json({"type": "summary", "frames": n_frames, "gestures": 0})
    await socket.close()


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), **UVICORN_OPTIONS)
