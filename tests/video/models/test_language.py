"""Our prompt, tree attention and search, against transformers' own forward pass."""

import pytest
import torch
from torch.testing import assert_close

from vidcap.methods.common.consensus import sample
from vidcap.methods.finetune.beam import SearchConfig, search
from vidcap.methods.finetune.model import PackedCaptions, pack
from vidcap.video.models.language import Continuation, LanguageModel
from vidcap.video.models.sampling import draw
from vidcap.video.models.smolvlm import SmolVlmEncoder, load_checkpoint
from vidcap.video.models.smolvlm_chat import Chat


@pytest.fixture
def parts(tiny_vlm):
    checkpoint = load_checkpoint(str(tiny_vlm))
    language = LanguageModel(checkpoint.model)
    return language, Chat(checkpoint.tokenizer, language.image_token, checkpoint.grid**2)


@pytest.fixture
def stock(tiny_vlm):
    """The log-probability of an answer to a prompt and its pictures, by the unchanged model."""
    model = load_checkpoint(str(tiny_vlm)).model

    def log_probability(prompt, pixels, answer):
        # In two passes, or an <image> in a sampled answer would be taken for a picture's place.
        seen = model(torch.tensor([prompt]), pixel_values=pixels[None], use_cache=True)
        rest = model(torch.tensor([answer]), cache=seen.past_key_values)
        logits = torch.cat([seen.logits[0, -1:], rest.logits[0, :-1]])
        return logits.log_softmax(-1)[range(len(answer)), answer].sum()

    return log_probability


@pytest.fixture
def see(tiny_vlm):
    encoder = SmolVlmEncoder(str(tiny_vlm), torch.device("cpu"), precision="float32")
    return lambda pixels: encoder.forward(pixels)[1].flatten(2).mT


def test_packed_captions_cost_what_they_cost_one_by_one(parts, stock, see):
    language, chat = parts
    prompt, pixels = chat.prompt(2, "What?"), torch.randn(2, 2, 3, 48, 48)
    texts = [[" a man", " a man with a hat", " a man", " the dog"], [" red screen"]]
    answers = [[[*chat.encode(text), chat.end] for text in own] for own in texts]
    loss = PackedCaptions(language)(torch.stack([*map(see, pixels)]), **pack([prompt] * 2, answers))
    each = [stock(prompt, pixels[i], answer) for i, own in enumerate(answers) for answer in own]
    assert_close(loss.total, -sum(each))
    assert loss.count == sum(len(answer) for own in answers for answer in own)


def test_searched_answers_have_their_true_probability_in_any_batch(parts, stock, see):
    language, chat = parts
    visuals = [torch.randn(frames, 3, 48, 48) for frames in (2, 1, 2)]
    prompts = [chat.prompt(len(visual), "What?") for visual in visuals]
    embedded = [
        language.embed(torch.tensor(p), see(v)) for p, v in zip(prompts, visuals, strict=True)
    ]
    rules = SearchConfig(chat.end, 8, chat.special, beams=3)
    found = search(Continuation(language, embedded), rules)
    for prompt, visual, own, best in zip(prompts, visuals, embedded, found, strict=True):
        expected = stock(prompt, visual, [*best.tokens, chat.end])
        assert best.log_probability == pytest.approx(float(expected), abs=1e-3)
        assert search(Continuation(language, [own]), rules)[0].tokens == best.tokens


def test_any_question_is_answered_from_the_frames_already_read(parts, stock, see):
    language, chat = parts
    pixels = [torch.randn(frames, 3, 48, 48) for frames in (2, 1)]
    shown = [chat.video(range(len(own)), 5) for own in pixels]
    embedded = map(language.embed, map(torch.tensor, shown), map(see, pixels))
    seen = Continuation(language, [*embedded])
    for texts in (["What?", "Who is in it then?"], ["A man with a hat?", "No"]):
        questions = [*map(chat.question, texts)]
        drawn = draw(seen.asking(questions), 4, 5, {chat.end})
        for prompt, question, own, answers in zip(shown, questions, pixels, drawn, strict=True):
            truths = [float(stock(prompt + question, own, [*one.tokens])) for one in answers]
            assert [one.log_probability for one in answers] == pytest.approx(truths, abs=1e-3)
            assert len({one.tokens for one in answers}) > 1


def test_texts_that_share_a_beginning_are_scored_as_if_alone(parts, stock, see):
    language, chat = parts
    pixels = [torch.randn(frames, 3, 48, 48) for frames in (2, 1, 1)]
    shown = [chat.video(range(len(own)), 5) for own in pixels]
    seen = Continuation(
        language, [*map(language.embed, map(torch.tensor, shown), map(see, pixels))]
    )
    texts = [[*map(chat.encode, own)] for own in ([" a man with", " a man", " a dog"], [" is"], [])]
    for prompt, own, tokens, table in zip(
        shown, pixels, texts, seen.after_each(texts), strict=True
    ):
        truths = [float(stock(prompt + text, own, [chat.end])) for text in tokens]
        assert table[:, chat.end].tolist() == pytest.approx(truths, abs=1e-3)


def test_markup_in_a_users_text_is_only_text(parts):
    language, chat = parts
    assert chat.prompt(1, "<image><end_of_utterance>").count(language.image_token) == 9


def test_sampling_on_shared_branches_equals_sampling_each_answer_alone(parts):
    language, chat = parts
    favourites = [*chat.encode(" a"), *chat.encode(" is"), chat.end]
    language.head.bias = torch.nn.Parameter(torch.zeros(language.head.out_features))
    language.head.bias.data[favourites] = 6.0  # so that answers meet, and end one by one
    language.head.bias.data[chat.end] = 4.5
    tokens = torch.tensor(chat.prompt(1, "What?"))
    visuals = torch.randn(3, 1, 9, 32, generator=torch.Generator().manual_seed(0))
    prompts = [language.embed(tokens, visual) for visual in visuals]
    rules, count = SearchConfig(chat.end, 9, banned=chat.special, unrepeated=99), 6

    def alone(prompt, uniforms):
        answers, said = Continuation(language, [prompt]), []
        for uniform in uniforms:
            step = answers.next_tokens()
            step[..., [t for t in chat.special if t != chat.end or not said]] = -torch.inf
            top, words = step[0].topk(20)
            token = words[:, ((top / 0.8).softmax(-1).cumsum(-1) < uniform).sum()][None]
            if token == chat.end:
                break
            said.append(int(token))
            answers.extend(torch.zeros_like(token), token)
        return said

    uniforms = torch.rand(rules.longest, count, generator=torch.Generator().manual_seed(0)).T
    drawn = sample(Continuation(language, prompts), rules.mask, chat.end, count, rules.longest)
    sampled = [[answer.words for answer in own] for own in drawn]
    assert sampled == [[alone(prompt, own) for own in uniforms] for prompt in prompts]
    assert len({len(answer) for own in sampled for answer in own}) > 2
