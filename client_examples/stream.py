"""Stream a JSON Lines file of frames to `handcue serve`, and print each gesture as it fires.

Usage: python stream.py FRAMES.jsonl LAYOUT [URL]. Needs only `pip install websockets`.
"""

import asyncio
import json
import sys
from pathlib import Path

from websockets.asyncio.client import connect


async def send_frames(socket, frames):
    # Put your sensor here: {"t": milliseconds, "hands": [{"joints": [[x, y, z], ...]}]}
    for frame in frames:
        await socket.send(frame)
    await socket.send(json.dumps({"type": "end"}))


async def main(path, layout, url="ws://127.0.0.1:8000/v1/stream"):
    frames = Path(path).read_text().splitlines()
    start = json.loads(frames.pop(0)) if frames and '"start"' in frames[0] else {"type": "start"}
    async with connect(url) as socket:
        await socket.send(json.dumps(start | {"layout": layout}))
        if (answer := json.loads(await socket.recv()))["type"] == "error":
            sys.exit(answer["message"])
        sending = asyncio.create_task(send_frames(socket, frames))
        async for message in socket:
            event = json.loads(message)
            if event["type"] == "gesture":
                print(event["label"], event["confidence"], flush=True)
            elif event["type"] == "error":
                print(event["message"], file=sys.stderr)
        await sending


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
