"""The reading of published relations, and agreement within them. All the data is made up."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from softmax_geometry.studies.beyond import hernandez, published_agreement, published_relations


def test_each_subject_is_kept_once_with_its_own_object():
    pairs = [("hot", "cold"), ("up", "down"), ("hot", "cool"), ("wet", "dry")]
    samples = [{"subject": subject, "object": answer} for subject, answer in pairs]
    text = json.dumps({"prompt_templates": ["Not {} but", "{}?"], "samples": samples})
    template, subjects, objects = hernandez.parse(text, 10, seed=0)
    assert template == "Not {} but"
    assert sorted(zip(subjects, objects, strict=True)) == [pairs[0], pairs[1], pairs[3]]
    assert hernandez.parse(text, 2, seed=0).subjects == subjects[:2]


def test_the_bias_folder_cannot_be_read_and_every_other_file_is_pinned(tmp_path):
    checksums = hernandez.RELATIONS.checksums
    assert {name.partition("/")[0] for name in checksums} == set(hernandez.KINDS)
    assert [len(bytes.fromhex(checksum)) for checksum in checksums.values()] == [32] * 40
    with pytest.raises(ValueError, match="choose from factual"):
        hernandez.read_kind("bias", tmp_path, 10, seed=0)
    with pytest.raises(ValueError, match=r"adj_antonym\.json of relations is not in"):
        hernandez.read_kind("linguistic", tmp_path, 10, seed=0)


def test_a_template_is_cut_after_its_subject():
    def tokenizer(texts, **_):
        return {"input_ids": [[len(word) for word in text.split(" ")[1:]] for text in texts]}

    published = hernandez.Published("Then {}'s home is", ["Ann", "Bo"], ["New Haven", "Oslo"])
    found, tokens = published_relations.as_relation(published, SimpleNamespace(tokenizer=tokenizer))
    assert (found.contexts, found.query, tokens) == (["Then Ann", "Then Bo"], "'s home is", [3, 4])


def test_agreement_on_which_relation_a_prompt_has_does_not_count_within_relations(rng):
    relations = np.repeat(list("abcd"), 5)
    first, second = np.triu_indices(20, 1)
    noise, apart = rng.random(len(first)), relations[first] != relations[second]
    geometries = {
        "output": [squareform(noise)] * 2,
        "middle": [squareform(np.where(apart, 2 + noise, x)) for x in (noise, 1 - noise)],
    }
    rows = published_agreement.compare(geometries, [(0, 1)], relations, 20, seed=0)
    found = {(row["pairs"], row["measure"]): row["value"] for row in rows}
    assert found["all", "middle"] > 0.95
    assert found["within", "middle"] == pytest.approx(-1)
    assert found["within", "output less middle"] == pytest.approx(2)
