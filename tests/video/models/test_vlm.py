"""Our prompt, tree attention and search, against transformers' own forward pass."""

import pytest
import torch
from torch.testing import assert_close

from vidcap.methods.common.consensus import sample
from vidcap.methods.finetune.model import PackedCaptions, pack
from vidcap.video.models.smolvlm import SmolVlmEncoder, load_checkpoint
from vidcap.video.models.vlm import Continuation, LanguageModel
from vidcap.video.models.vlm_prompt import Chat
from vidcap.video.models.vlm_search import SearchConfig, Steering, search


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
        logits = model(torch.tensor([prompt + answer]), pixel_values=pixels[None]).logits[0]
        return logits[len(prompt) - 1 : -1].log_softmax(-1)[range(len(answer)), answer].sum()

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
    rules = SearchConfig([chat.end], 8, 3, chat.special, beams=3, reward=5.0)
    found = search(Continuation(language, embedded), rules)
    for prompt, visual, own, (best, *_) in zip(prompts, visuals, embedded, found, strict=True):
        expected = stock(prompt, visual, [*best.tokens, chat.end])
        assert best.merit == pytest.approx(float(expected) + 5 * len(best.tokens), abs=1e-3)
        assert search(Continuation(language, [own]), rules)[0][0].tokens == best.tokens


def test_an_answer_opens_and_ends_as_the_rules_say_and_never_loops(parts):
    language, chat = parts
    prompt = language.embed(torch.tensor(chat.prompt(1, "What?")), torch.randn(1, 9, 32))
    (favourite,), (verb,) = map(chat.encode, (" a", " is"))
    language.head.bias = torch.nn.Parameter(torch.zeros(language.head.out_features))
    language.head.bias.data[[favourite, verb]] = torch.tensor([20.0, 15.0])
    rules = SearchConfig(
        [chat.end], 12, 9, banned_openings=[favourite], verbs=[verb], dangling=[favourite], beams=4
    )
    tokens = search(Continuation(language, [prompt]), rules)[0][0].tokens
    trigrams = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    assert favourite not in (tokens[0], tokens[-1]) and {favourite, verb} <= set(tokens)
    assert len(set(trigrams)) == len(trigrams)


def test_answers_to_another_question_are_scored_on_the_pictures_already_read(parts, stock, see):
    language, chat = parts
    pixels = [torch.randn(frames, 3, 48, 48) for frames in (2, 1)]
    prompts = [
        language.embed(torch.tensor(chat.prompt(len(own), "What?")), see(own)) for own in pixels
    ]
    asked = Continuation(language, prompts)
    search(asked, SearchConfig([chat.end], 4, beams=2))
    answers = [chat.encode(text) for text in (" a man with a hat", " a man", " a", " the dog")]
    for clip, own in enumerate(pixels):
        prompt, shared = chat.prompt(len(own), "Who then?"), len(chat.pictures(len(own)))
        scored = asked.score(clip, shared, prompt[shared:], answers)
        for tokens, answer in zip(scored, answers, strict=True):
            assert_close(tokens.sum(), stock(prompt, own, answer), atol=1e-3, rtol=0)


def test_a_cost_on_delay_brings_the_verb_straight_after_the_subject(parts):
    language, chat = parts
    prompt = language.embed(torch.tensor(chat.prompt(1, "What?")), torch.randn(1, 9, 32))
    (verb,) = chat.encode(" is")
    language.head.bias = torch.nn.Parameter(torch.zeros(language.head.out_features))
    language.head.bias.data[verb] = -5.0
    rules = SearchConfig([chat.end], 6, 6, verbs=[verb], beams=2)
    steering = [Steering({}), Steering({}, delay=20.0)]
    free, hurried = search(Continuation(language, [prompt] * 2), rules, steering)
    assert verb not in free[0].tokens and hurried[0].tokens.index(verb) == 2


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
    rules, count = SearchConfig([chat.end], 9, banned=chat.special, unrepeated=99), 6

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
    sampled = sample(Continuation(language, prompts), rules.mask, chat.end, count, rules.longest)
    assert sampled == [[alone(prompt, own) for own in uniforms] for prompt in prompts]
    assert len({len(answer) for own in sampled for answer in own}) > 2
