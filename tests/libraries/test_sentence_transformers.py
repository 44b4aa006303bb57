"""These download a pretrained model."""

import pytest
import torch
from inputs import DEVICE, gradient_norm
from sentence_transformers import CrossEncoder, SentenceTransformer, util
from sentence_transformers.sentence_transformer import losses

NAME = "sentence-transformers/all-MiniLM-L6-v2"
QUESTIONS, ANSWERS = ["Who barks?", "What is wet?", "Where is Rome?"], ["A dog does.", "The rain.", "In Italy."]


@pytest.fixture(scope="module")
def model():
    return SentenceTransformer(NAME)


def test_search(expect, model):
    questions, answers = (model.encode(each, convert_to_tensor=True) for each in (QUESTIONS, ANSWERS))
    assert questions.device.type == DEVICE
    hits = [each[0]["corpus_id"] for each in util.semantic_search(questions, answers, top_k=2)]
    pairs = util.paraphrase_mining(model, QUESTIONS + ANSWERS, max_pairs=2)
    model.save("m")
    again = SentenceTransformer("m").encode(QUESTIONS, normalize_embeddings=True)
    expect(model.similarity(questions, answers), util.euclidean_sim(questions, answers), hits, pairs[0], again)


@pytest.mark.parametrize("name", ["MultipleNegativesRankingLoss", "CachedMultipleNegativesRankingLoss", "CoSENTLoss"])
def test_loss(expect, model, name):
    model.eval().zero_grad()
    batches = [util.batch_to_device(model.preprocess(each), DEVICE) for each in (QUESTIONS, ANSWERS[::-1])]
    loss = getattr(losses, name)(model)(batches, torch.tensor([0.9, 0.1, 0.5], device=DEVICE))
    expect(loss, gradient_norm(model, loss))


def test_reranking(expect):
    expect(CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2").predict([(QUESTIONS[0], each) for each in ANSWERS]))
