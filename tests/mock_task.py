"""An inspect_ai task on its mock model, whose samples pass at known rates."""

import asyncio

import numpy as np
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, match, mean, scorer

import bandit_functionals as bf

RATES = np.array([0.0] * 4 + [0.3, 0.7] + [1.0] * 6)


def mock_model(rates=RATES, name="model", refused=(), calls=None):
    rng = np.random.default_rng(0)

    async def answer(messages, *_):
        await asyncio.sleep(0)
        item = int(messages[-1].text)
        if item in refused:
            raise RuntimeError("refused")
        passed = bool(rng.random() < rates[item])
        if calls is not None:
            calls.append((item, passed))
        output = ModelOutput.from_content("mockllm", "yes" if passed else "no")
        output.usage = ModelUsage()  # or the mock would fetch a tokenizer to count with
        return output

    return get_model(f"mockllm/{name}", custom_outputs=answer, memoize=False)


@scorer(metrics={"*": [mean()]})
def shape():
    async def score(state, target):
        return Score(value={"length": len(state.output.completion)})

    return score


def make_task(size=RATES.size, **options):
    samples = [
        Sample(str(item), target="yes", id=f"q{item}", metadata={"passage": item // 3})
        for item in range(size)
    ]
    return Task(samples, scorer=[match(), shape()], fail_on_error=False, **options)


@task
def stopping():
    rule = bf.EarlyStopping(bf.ShareBelow(0.5), eps=0.2, rng=0)
    return make_task(model=mock_model(), epochs=24, early_stopping=rule)
