"""Which neighbouring captions a timeline merges, on pairs that a language model wrote and labelled.

python -m benchmarks.merging
"""

from benchmarks.markdown import print_table
from vidcap.video.timeline import Paraphrases, adds_a_detail

SAME = """
A man is slicing an onion. | A man is cutting up an onion.
A woman is sitting on a couch. | A woman sits on a sofa.
A man is playing a guitar. | A guy plays the guitar.
Two dogs are playing in the snow. | Two dogs play together in the snow.
A car is driving down a road. | A car drives along the road.
A child is riding a bicycle. | A kid rides a bike.
A woman is standing in front of a table. | A woman stands at a table.
A man is talking on a phone. | A man is speaking on the telephone.
A rabbit is standing in the grass. | A bunny stands on the grass.
A group of people are dancing on a stage. | People are dancing on stage.
A computer screen is showing lines of code. | Code is displayed on a computer screen.
An airplane is taking off from a runway. | A plane takes off from the runway.
A man is typing on a keyboard. | A man types at his keyboard.
A cat is sleeping on a bed. | A cat is asleep on the bed.
A white table is in an empty room. | An empty room with a white table.
A chef is cooking in a kitchen. | A chef is preparing food in the kitchen.
A boat is sailing on the sea. | A boat sails across the ocean.
A green circle is on a gray background. | A gray background with a green circle on it.
A woman is putting on makeup. | A woman is applying makeup.
A man is sitting at a desk with a computer. | A man sits at his desk in front of a computer.
"""
DIFFERENT = """
A man is slicing an onion. | A man is slicing a tomato.
A woman is standing in front of a table. | A man is standing in front of a table.
A man in a red shirt plays a guitar. | A man in a red shirt plays a piano.
A dog chases a cat. | A cat chases a dog.
A woman is standing by a white table in a room. | A white table is in a room.
A man is opening a door. | A man is closing a door.
A woman is sitting on a couch. | A woman is standing by a couch.
A man is walking down a street. | A man is running down a street.
A red car is driving down a road. | A blue car is driving down a road.
Two dogs are playing in the snow. | A dog is sleeping in the snow.
An airplane is taking off from a runway. | An airplane is landing on a runway.
A man is entering a room. | A man is leaving a room.
A girl is riding a horse. | A girl is feeding a horse.
A chef is cooking in a kitchen. | A chef is eating in a restaurant.
A man is typing on a keyboard. | A computer mouse is on the floor.
A rabbit is climbing out of a hole. | A rabbit is stretching in the grass.
A man is standing. | A man is standing and holding a rifle on a balcony.
A green circle is on a gray background. | A black logo is on a gray background.
A boy is kicking a ball. | A boy is throwing a ball.
A woman is pouring milk into a bowl. | A woman is stirring milk in a bowl.
"""


def main() -> None:
    same, different = (
        [line.split(" | ") for line in pairs.strip().splitlines()] for pairs in (SAME, DIFFERENT)
    )
    judges = {"By their words alone": adds_a_detail, "By meaning": Paraphrases().say_the_same}
    print_table(
        ["Rule", f"Merged of {len(same)} paraphrases", f"Of {len(different)} that differ"],
        (
            [name, *(sum(judge(*pair) for pair in pairs) for pairs in (same, different))]
            for name, judge in judges.items()
        ),
    )


if __name__ == "__main__":
    main()
