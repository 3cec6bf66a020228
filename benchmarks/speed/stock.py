"""What one would write with decord and transformers: a clip at a time, in float32.

python -m benchmarks.speed.stock extract MODEL_FOLDER FRAMES OUT.npy VIDEO...
python -m benchmarks.speed.stock caption MODEL_FOLDER FRAMES OUT.json VIDEO...
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def evenly(count: int, frames: str) -> list[int]:
    return ((2 * np.arange(int(frames)) + 1) * count // (2 * int(frames))).tolist()


def read(video: str, frames: str) -> list[np.ndarray]:
    import decord

    reader = decord.VideoReader(video)
    wanted = evenly(len(reader), frames)
    if not video.endswith(".avi"):
        return list(reader.get_batch(wanted).asnumpy())
    # In AVI, decord's seeks silently land on other frames.
    frames = (reader.next() for _ in range(max(wanted) + 1))
    images = {index: frame.asnumpy() for index, frame in enumerate(frames) if index in wanted}
    return [images[index] for index in wanted]


def extract(folder: str, frames: str, out: str, *videos: str) -> None:
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    model = getattr(model, "vision_model", model).to(DEVICE)
    inputs = (processor(read(video, frames), return_tensors="pt").to(DEVICE) for video in videos)
    np.save(out, [model(**clip).pooler_output.cpu().numpy() for clip in inputs])


def caption(folder: str, frames: str, out: str, *videos: str) -> None:
    """As the model's card does it, but on this many frames. What is in `out` is not done again."""
    import decord

    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    model.to(DEVICE)
    captions = json.loads(Path(out).read_text()) if Path(out).exists() else {}
    for video in (video for video in videos if Path(video).stem not in captions):
        reader = decord.VideoReader(video)
        count, fps = len(reader), reader.get_avg_fps()
        times = {"total_num_frames": count, "fps": fps, "duration": count / fps}
        question = {"type": "text", "text": "Describe this video in one short sentence."}
        turn = {"role": "user", "content": [{"type": "video"}, question]}
        inputs = processor(
            text=processor.apply_chat_template([turn], add_generation_prompt=True),
            videos=[[np.stack(read(video, frames))]],
            video_metadata=[times | {"frames_indices": evenly(count, frames)}],
            do_sample_frames=False,
            return_tensors="pt",
        ).to(DEVICE)
        tokens = model.generate(**inputs, max_new_tokens=64, do_sample=False)
        answer = tokens[0, inputs["input_ids"].shape[1] :]
        captions[Path(video).stem] = processor.decode(answer, skip_special_tokens=True).strip()
        Path(out).write_text(json.dumps(captions))


if __name__ == "__main__":
    with torch.no_grad():
        {"extract": extract, "caption": caption}[sys.argv[1]](*sys.argv[2:])
