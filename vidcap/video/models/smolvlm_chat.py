"""SmolVLM's chat format, without its processor, which needs a further package to spell numbers."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from tokenizers import Tokenizer

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Chat:
    """Text into the model's tokens and back."""

    def __init__(self, tokenizer: Tokenizer, image_token: int, tokens_per_frame: int) -> None:
        self._tokenizer = tokenizer
        self._picture = [
            *self._markup("<fake_token_around_image><global-img>"),
            *[image_token] * tokens_per_frame,
            *self._markup("<fake_token_around_image>"),
        ]
        self._opening = self._markup("<|im_start|>User:")
        self._handover = self._markup("<end_of_utterance>\nAssistant:")
        self.end = self._handover[0]
        self.special = sorted(tokenizer.get_added_tokens_decoder())
        tokenizer.encode_special_tokens = True  # from here on, "<image>" in a caption is just text

    def _markup(self, text: str) -> list[int]:
        self._tokenizer.encode_special_tokens = False
        return self.encode(text)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens)

    def single_tokens(self, texts: Iterable[str]) -> list[int]:
        """The tokens of those texts that are one token long."""
        return [tokens[0] for text in texts if len(tokens := self.encode(text)) == 1]

    def video(self, times: Sequence[float], duration: float) -> list[int]:
        """How a prompt begins that shows frames with their times."""
        count = _NUMBERS[len(times)] if len(times) < len(_NUMBERS) else len(times)
        text = f" You are provided the following series of {count} frames from a "
        text += f"{timedelta(seconds=int(duration))} [H:MM:SS] video.\n"
        tokens = [*self._opening]
        for second in times:
            text += "\nFrame from {:02d}:{:02d}:".format(*divmod(int(second), 60))
            tokens, text = tokens + self.encode(text) + self._picture, ""
        return tokens

    def question(self, text: str) -> list[int]:
        """How a prompt ends."""
        return [*self.encode(text), *self._handover]

    def prompt(self, frames: int, question: str) -> list[int]:
        """A whole prompt that shows frames as plain pictures, as fine-tuning does."""
        return [*self._opening, *self._picture * frames, *self.question(question)]
