"""Three ways to search for weights in [0, 1], with the settings of Serrano-Silva et al. (2018).

Each judges a whole population in one call of ``fitness``, and returns the best weights found.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator

from foreshock.arrays import Floats

type Fitness = Callable[[Floats], Floats]
"""From ``[candidate, feature]`` weights to each candidate's merit; higher is better."""
type Search = Callable[[Fitness, Floats, int, Generator], Floats]
"""Takes the fitness, the first population and the number of further generations."""


def differential_evolution(
    fitness: Fitness, population: Floats, generations: int, random: Generator
) -> Floats:
    """DE/rand/1 with F = 0.5. At the paper's crossover rate of 1, a trial is the whole mutant."""
    size, merits = len(population), fitness(population)
    for _ in range(generations):
        shuffled = np.argsort(random.random((size, size)) + np.eye(size), axis=1)
        base, towards, away = population[shuffled[:, :3].T]
        trials = np.clip(base + 0.5 * (towards - away), 0, 1)
        tried = fitness(trials)
        population = np.where((tried >= merits)[:, None], trials, population)
        merits = np.maximum(tried, merits)
    return population[merits.argmax()]


def genetic_algorithm(
    fitness: Fitness, population: Floats, generations: int, random: Generator
) -> Floats:
    """Binary tournaments, BLX-0.5 crossover, 5% of genes redrawn, and one elite."""
    merits = fitness(population)
    for _ in range(generations):
        first, second = random.integers(len(population), size=(2, 2, len(population)))
        mothers, fathers = population[np.where(merits[first] >= merits[second], first, second)]
        children = mothers + random.uniform(-0.5, 1.5, mothers.shape) * (fathers - mothers)
        mutated = random.random(children.shape) < 0.05
        children = np.where(mutated, random.random(children.shape), np.clip(children, 0, 1))
        tried = fitness(children)
        weakest = tried.argmin()
        children[weakest], tried[weakest] = population[merits.argmax()], merits.max()
        population, merits = children, tried
    return population[merits.argmax()]


def bat_algorithm(
    fitness: Fitness, population: Floats, generations: int, random: Generator
) -> Floats:
    """The Novel Bat Algorithm (Meng et al., 2015). All bats move before the best is renewed."""
    sound, size, shape = 340.0, len(population), population.shape
    position, own_best, merits = population, population.copy(), fitness(population)
    velocity, loudness = random.random(shape), random.uniform(1, 2, size)
    pulse, pulse_ceiling = random.uniform(0, 0.2, size), random.random(size)
    leader, renewed = merits.argmax(), 0
    best, best_merit = own_best[leader].copy(), merits[leader]
    for generation in range(1, generations + 1):
        progress = generation / generations
        contraction, inertia = 1 - 0.5 * progress, 0.9 - 0.4 * progress

        reach = contraction * np.abs(own_best.mean(axis=0) - own_best)
        jumped = best + reach * random.laplace(size=shape)
        frequency = random.uniform(0, 1.5, shape) * (sound + velocity) / (sound + velocity[leader])
        doppler = 1 + random.uniform(0.1, 0.9, (size, 1)) * np.sign(best - own_best)
        flown = np.clip(inertia * velocity + (best - own_best) * frequency * doppler, -0.6, 0.6)
        jumps = (random.random(size) < random.uniform(0.6, 0.9, size))[:, None]
        velocity = np.where(jumps, velocity, flown)
        position = np.where(jumps, jumped, position + velocity)
        nearby = best * random.normal(1, np.abs(loudness - loudness.mean())[:, None], shape)
        position = np.clip(np.where((random.random(size) > pulse)[:, None], nearby, position), 0, 1)

        tried = fitness(position)
        own_best = np.where((tried > merits)[:, None], position, own_best)
        merits = np.maximum(tried, merits)
        for bat in np.flatnonzero(merits > best_merit):
            if merits[bat] > best_merit and random.random() < loudness[bat]:
                leader, renewed = bat, generation
                best, best_merit = own_best[bat].copy(), merits[bat]
                loudness[bat] *= 0.99
                pulse[bat] = pulse_ceiling[bat] * (1 - np.exp(-0.9 * generation))
        if generation - renewed > 10:
            loudness, pulse = random.uniform(1, 2, size), random.uniform(0.85, 0.9, size)
    return own_best[merits.argmax()]


SEARCHES: Mapping[str, Search] = {
    "evolution": differential_evolution,
    "genetic": genetic_algorithm,
    "bat": bat_algorithm,
}
