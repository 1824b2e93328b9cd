import numpy as np
import pytest
import torch

from imitate.core.spec import Feature, Spec
from imitate.policy.architecture import Anchor, Architecture, Bearing
from imitate.policy.chunk_actor import ChunkActor
from imitate.policy.head import HEADS
from imitate.policy.inputs import Input
from imitate.policy.network import Network

SPEC = Spec(
    {
        "pose": Feature("vector", (7,), "float32"),
        "gear": Feature("discrete", (), "int64", (0,), (2,)),
    },
    Feature("vector", (7,), "float32"),
)


@pytest.mark.parametrize("trunk", ["plain", "residual"])
@pytest.mark.parametrize("head", sorted(HEADS.built_in.keys() - {"softmax"}))
def test_one_world_acts_from_its_tape_as_it_would_in_a_batch(head, trunk):
    torch.manual_seed(0)
    shape = Architecture(
        inputs=(Input("pose", 0, 1), Input("pose", 1, 2), Input("pose", 2, 7), Input("gear", 0, 1)),
        differences=((0, 1),),
        **{"history": 3, "chunk": 4, "execute": 2, "blend": 2, "width": 16, "depth": 2},
        head=head,
        components=3,
        classes=((), (), (0.0, 1.0, 5.0), (), (), (), ()),
        trunk=trunk,
        angles=(Input("pose", 2, 3),),
        quaternions=(Input("pose", 3, 7),),
        bearings=(Bearing(Input("pose", 0, 3), Input("pose", 5, 7)),),
        action_angles=(1,),
        action_quaternions=(3,),
        anchors=(Anchor(0, "pose", 0), Anchor(1, "pose", 2)),
    )
    network, world = Network(SPEC, shape).eval(), np.array([0])
    network.codec.deviation += 1
    network.codec.low -= np.pi
    network.codec.high += np.pi

    def play(batched):
        actor = ChunkActor(network, 1, sample=False, batched=batched)
        random = np.random.default_rng(0)
        for step in range(20):
            if step % 7 == 0:
                actor.reset(world, [0])
            seen = {"pose": random.normal(size=(1, 7)), "gear": random.integers(3, size=1)}
            yield actor.decide(world, seen).actions

    np.testing.assert_allclose(list(play(batched=False)), list(play(batched=True)), atol=1e-4)
