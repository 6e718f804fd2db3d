"""Any PyTorch classifier becomes the tables that rebuild it, or is refused."""

import copy
import warnings

import numpy as np
import pytest
import torch
import transformers as hf
from tiny import DECODER, SIZES
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import softmax_geometry as sg

X = torch.randn(21, 6, generator=torch.Generator().manual_seed(0))
Y = torch.arange(21) % 3


class Net(nn.Module):
    """The head is registered before the body, and `finish` makes the output from the features."""

    def __init__(self, finish=lambda net, f: net.head(f), labels=3):
        super().__init__()
        torch.manual_seed(0)
        self.head, self.other = nn.Linear(5, labels), nn.Linear(5, labels)
        self.body = nn.Sequential(nn.Linear(6, 5), nn.BatchNorm1d(5), nn.Dropout(), nn.Linear(5, 5))
        self.finish = finish

    def forward(self, x):
        return self.finish(self, self.body(x))


def logits_of(net):
    net = copy.deepcopy(net).double().eval()
    return net.head(net.body(X.double())).detach()


def assert_predicts(model, logits, atol=1e-5):
    np.testing.assert_allclose(model.log_probs(), logits.detach().log_softmax(-1), atol=atol)


FINISHES = {
    "logits": (lambda net, f: net.head(f), 1),
    "log-probabilities": (lambda net, f: net.head(f).log_softmax(-1), 1),
    "probabilities": (lambda net, f: net.head(f).softmax(-1), 1),
    "temperature in place": (lambda net, f: net.head(f).div_(4), 0.25),
    "sharpened probabilities": (lambda net, f: (30 * net.head(f)).softmax(-1), 30),
    "softened log-probabilities": (lambda net, f: (net.head(f) / 2).log_softmax(-1), 0.5),
    "features first": (lambda net, f: (f, net.head(f)), 1),
    "a loss first": (lambda net, f: (f.sum(), net.head(f), None), 1),
    "a dict": (lambda net, f: {"logits": net.head(f), "aux": net.other(f)}, 1),
    "an unused later head": (lambda net, f: (net.head(f), net.other(f))[0], 1),
    "the head twice": (lambda net, f: (net.head(f), net.head(-f))[0], 1),
    "squeezed": (lambda net, f: net.head(input=f).squeeze(), 1),
    "one position": (lambda net, f: net.head(torch.stack([-f, f, 2 * f], 1))[:, 1], 1),
    "mean of positions": (lambda net, f: net.head(torch.stack([0 * f, 2 * f], 1)).mean(1), 1),
}


@pytest.mark.parametrize(("finish", "scale"), FINISHES.values(), ids=FINISHES)
def test_the_tables_rebuild_each_kind_of_output(finish, scale):
    net = Net(finish)
    model = sg.from_module(net, X.split([1, 10, 10] if scale == 1 else 10))  # one has one row
    assert_predicts(model, scale * logits_of(net), atol=1e-5 * max(1, scale))
    np.testing.assert_allclose(model.embeddings[:, :5], net.eval().body(X).detach(), atol=1e-5)


@pytest.mark.parametrize(
    "batches",
    [
        DataLoader(TensorDataset(X, Y), batch_size=8),
        DataLoader(TensorDataset(X, nn.functional.one_hot(Y), Y), batch_size=1),
        [{"x": X, "labels": Y, "id": Y}],
        [{"image": X, "label": Y, "path": ["a"] * 21}],
        [({"x": X}, Y)],
        (part for part in X.double().numpy().reshape(3, 7, 6)),
        X,
    ],
)
def test_each_kind_of_batch(batches):
    assert_predicts(sg.from_module(Net(), batches), logits_of(Net()))


def test_a_module_with_two_arguments_gets_both_and_a_guess_is_never_silent():
    class Two(nn.Linear):
        def forward(self, x, shift):
            return super().forward(x + shift)

    class Optional(nn.Sequential):
        def forward(self, x, shift=None):
            return super().forward(x if shift is None else x + shift)

    both = Optional(nn.Linear(6, 3))
    with pytest.raises(ValueError, match=r"may be a label or .* 'shift'"):
        sg.from_module(both, [(X, X, Y)])
    assert_predicts(sg.from_module(both, [{"x": X, "shift": X}]), both(2 * X))
    Optional.forward.__defaults__ = None
    assert_predicts(sg.from_module(both, [(X, X, Y)]), both(X, X))
    with pytest.raises(ValueError, match="not a softmax model"):  # its weight is not all it does
        sg.from_module(Two(6, 3), [(X, X, Y)])


@pytest.mark.parametrize("as_tuple", [False, True])
@pytest.mark.parametrize(
    "kind", [hf.BertForSequenceClassification, hf.LlamaForSequenceClassification]
)
def test_a_hugging_face_classifier_keeps_its_padding_mask_and_names(kind, as_tuple):
    torch.manual_seed(0)
    net = kind(kind.config_class(**SIZES | DECODER, id2label={0: "no", 1: "yes"}))
    ids = torch.tensor([[3, 4, 5, 6], [7, 8, 0, 0], [9, 0, 0, 0]])
    batch = {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": Y[:3] % 2}
    model = sg.from_module(net, [tuple(batch.values()) if as_tuple else batch])
    alone = torch.cat([net.eval()(row[row > 0][None]).logits for row in ids])
    assert_predicts(model, alone)
    assert model.labels == ("no", "yes")


@pytest.mark.parametrize("link", [torch.sigmoid, nn.functional.logsigmoid, None])
def test_one_logit_is_two_labels(link):
    net = Net(lambda net, f: (link or torch.clone)(2 * net.head(f)).squeeze(), labels=1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = sg.from_module(net, X.split(10))
    assert_predicts(model, 2 * logits_of(net) * torch.tensor([0, 1]))
    assert ["sigmoid" in str(w.message) for w in caught] == ([] if link else [True])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("name", ["logits", "log-probabilities", "probabilities"])
def test_other_precisions(name, dtype):
    net = Net(FINISHES[name][0]).to(dtype)
    model = sg.from_module(net, X.split(8))
    assert_predicts(model, logits_of(net), atol=max(1e-12, 4 * torch.finfo(dtype).eps))


@pytest.mark.filterwarnings("ignore:.*(deprecated|quantiz)")
def test_an_int8_copy_is_read_with_the_rounding_of_its_head():
    small = torch.ao.quantization.quantize_dynamic(Net().eval(), {nn.Linear})
    assert_predicts(sg.from_module(small, X.split(8)), torch.cat([small(x) for x in X.split(8)]))


@pytest.mark.slow
def test_a_compiled_module_that_has_already_run():
    net = torch.compile(Net().eval(), backend="eager")
    with torch.no_grad():
        own = net(X)
    assert_predicts(sg.from_module(net, [X], head="head"), own)


@pytest.mark.parametrize("fails", [False, True])
def test_the_module_and_the_batches_are_left_as_found(fails):
    net = Net(lambda net, f: (net.calls.add_(1), net.head(f))[1])
    net.register_buffer("calls", torch.zeros(()))
    net.body.insert(0, nn.ReLU(inplace=True))
    net.body[3].eval()
    modes, state, x = (
        [m.training for m in net.modules()],
        copy.deepcopy(net.state_dict()),
        X.clone(),
    )
    if fails:
        with pytest.raises(ValueError, match="failed on batch 1"):
            sg.from_module(net, [x, x[:, :2]])
    else:
        sg.from_module(net, [x])
    assert [m.training for m in net.modules()] == modes and torch.equal(x, X)
    assert all(torch.equal(value, state[key]) for key, value in net.state_dict().items())
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in net.modules())


def test_a_named_head_settles_a_choice():
    net = Net(lambda net, f: (net.other(f), net.head(f)))
    with pytest.raises(ValueError, match="'other', 'head': name one"):
        sg.from_module(net, [X])
    for head in ("head", net.head):
        assert_predicts(sg.from_module(net, [X], head=head), logits_of(net))


class Augmented(list):
    def __iter__(self):
        yield X + torch.rand(1)


@pytest.mark.parametrize(
    ("finish", "batches", "head", "message"),
    [
        (lambda net, f: net.head(f).tanh(), [X], None, "not a softmax model"),
        (lambda net, f: (net.head(f) / 100).sigmoid(), [X], None, "not a softmax model"),
        (lambda net, f: net.head(f) + net.other(f), [X], None, "not a softmax model"),
        (lambda net, f: net.head(f).clamp(-9, 9), [X, 99 * X], None, "on batch 1"),
        (lambda net, f: net.head(f).argmax(1), [X], None, "must return logits"),
        (lambda net, f: net.head(torch.stack([f, f], 1)), [X], None, r"shape \(21, 2, 3\)"),
        (lambda net, f: net.head(nn.functional.dropout(f)), [X], None, "random even in"),
        (None, [X], "other", "not a softmax model"),
        (None, [X], "fc", "the last of those are 'head', 'other'"),
        (None, [X], nn.Linear(5, 3), "not a linear layer of this module"),
        (None, [X * torch.nan], None, "predicts NaN"),
        (None, [], None, "batches is empty"),
        (None, DataLoader(X, batch_size=8, shuffle=True), None, "shuffle=False"),
        (None, Augmented(), None, "augmented at random"),
        (None, TensorDataset(X), None, "put a data set in a DataLoader"),
    ],
)
def test_refusals(finish, batches, head, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sg.from_module(Net(finish) if finish else Net(), batches, head=head)


def test_rows_without_a_batch_dimension_are_named():
    with pytest.raises(ValueError, match="first dimension"):
        sg.from_module(nn.Linear(6, 3), list(X))


@pytest.mark.parametrize(
    "finish",
    [
        lambda net, f: (net.head(f).tanh(), f),
        lambda net, f: {"probs": net.head(f.relu()).sigmoid(), "features": f},
        lambda net, f: (f, net.head(f) * torch.arange(3)),
        lambda net, f: (f, net.head(torch.stack([f, f], 1))),
        lambda net, f: ([net.head(f)], f),
    ],
)
def test_returned_features_are_never_taken_for_the_predictions(finish):
    with pytest.raises(ValueError, match="may be only features"):
        sg.from_module(Net(finish), [X])


def test_a_named_head_may_have_other_outputs_beside_it():
    net = Net(lambda net, f: (net.head(f), f.tanh()))
    assert_predicts(sg.from_module(net, [X], head="head"), logits_of(net))


@pytest.mark.parametrize("link", [torch.clone, lambda z: z.log_softmax(-1), nn.Softmax(-1)])
def test_a_constant_after_the_head_joins_its_bias(link):
    prior = torch.tensor([0.7, 0.2, 0.1]).log()
    net = Net(lambda net, f: link(net.head(f) + prior))
    assert_predicts(sg.from_module(net, X.split(10)), logits_of(net) + prior)


IDS = torch.tensor([[3, 4, 5, 6], [7, 8, 0, 0], [9, 0, 0, 0]])
KEPT, TYPES = (IDS > 0).long(), torch.tensor([[0, 0, 1, 1]] * 3)


def taking(forward):
    torch.manual_seed(0)
    kind = type("Taking", (nn.Sequential,), {"forward": forward})
    return kind(nn.EmbeddingBag(10, 4), nn.Linear(4, 3))


@pytest.mark.parametrize(
    ("forward", "batch"),
    [
        (lambda net, input_ids, mask=None: 0, {"input_ids": IDS, "attention_mask": KEPT}),
        (lambda net, x, lengths=None: 0, (IDS, KEPT.sum(1))),
        (lambda net, x, lengths=None: 0, {"ids": IDS, "sizes": [4, 2, 1]}),
        (lambda net, x, lengths=None: 0, ({"x": IDS}, KEPT.sum(1))),
        (lambda net, *inputs: 0, (IDS, KEPT, Y[:3])),
        (lambda net, x, attention_mask=None, token_type_ids=None: 0, (IDS, TYPES, Y[:3])),
        (lambda net, x, attention_mask=None, token_type_ids=None: 0, (IDS, 0 * TYPES, Y[:3])),
    ],
)
def test_what_may_be_an_input_is_never_dropped_or_guessed(forward, batch):
    with pytest.raises(ValueError, match=r"may be a label or .* give dicts"):
        sg.from_module(taking(forward), [batch])


@pytest.mark.parametrize(
    "forward",
    [
        lambda net, x, return_features=False: net[1](net[0](x)),
        lambda net, x, mask=None, labels=None, return_dict=None: net[1](net[0](x)),
    ],
)
def test_labels_are_passed_over_beside_arguments_that_cannot_take_them(forward):
    net = taking(forward)
    assert_predicts(sg.from_module(net, [(IDS, Y[:3])]), net(IDS))


@pytest.mark.filterwarnings("ignore::softmax_geometry.TooFewSamplesWarning")
def test_rounded_logits_are_measured_and_reach_the_report():
    torch.manual_seed(0)
    net, x = nn.Linear(6, 3), X.bfloat16()
    net.bias.data -= 100
    exact = copy.deepcopy(net.bfloat16()).double()
    own, wanted = net(x).double().log_softmax(-1), exact(x.double()).log_softmax(-1)
    flips, kl = (own.argmax(1) != wanted.argmax(1)).sum(), (own.exp() * (own - wanted)).sum(1)
    said = f"in {flips} of 21 top predictions, with a mean KL of {kl.detach().mean():.2g}"
    with pytest.warns(sg.SoftmaxGeometryWarning, match=said):
        rounded = sg.from_module(net, x.split(8))
    with warnings.catch_warnings(action="ignore"):
        report = sg.compare(sg.from_module(exact, [x]), rounded).to_dict()
    assert flips > 0 and any(note.startswith("In B") and said in note for note in report["notes"])
    assert report["models"]["a"]["rounding"] is None
    gap = {"changed": int(flips), "inputs": 21, "kl": kl.mean().item()}
    assert report["models"]["b"]["rounding"] == pytest.approx(gap)
    opening = report["summary"][0]
    assert opening.startswith(
        f"B rounds its output, which alone changes its top prediction on {flips} of 21 inputs"
    )
    assert "Without it, B keeps A's top prediction" in opening


def test_a_vector_of_labels_is_no_hidden_state_and_no_input_of_a_decoder():
    class Stateful(nn.Linear):
        def forward(self, x, hidden=None, decoder_input_ids=None, encoder_outputs=None):
            assert hidden is None and decoder_input_ids is None and encoder_outputs is None
            return super().forward(x)

    net = Stateful(6, 3)
    assert_predicts(sg.from_module(net, DataLoader(TensorDataset(X, Y), 8)), net(X))
    with pytest.raises(ValueError, match="optional argument 'hidden'"):
        sg.from_module(net, [(X, X)])
