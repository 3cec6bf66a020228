"""SmolVLM's chat format, for fine-tuning and our search, which do without its processor."""

from collections.abc import Iterable

from tokenizers import Tokenizer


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

    def pictures(self, frames: int) -> list[int]:
        """How every prompt begins."""
        return [*self._opening, *self._picture * frames]

    def prompt(self, frames: int, question: str, answer: str = "") -> list[int]:
        """The user's turn, and then the beginning of the answer, if that is given."""
        turn = [*self.pictures(frames), *self.encode(question), *self._handover]
        return turn + self.encode(f" {answer}") if answer else turn
