"""Inside-outside, sampling and Viterbi on acyclic hypergraphs."""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t

from skbandit._native.buffers cimport Doubles, Ints
from skbandit._native.kernels cimport vector
from skbandit._native.random cimport Random, categorical
from skbandit.structures._base cimport Structure
from skbandit.structures.hypergraph._graphs cimport Graph, Graphs, Speller, graphs_of, push_tails
from skbandit.structures._items cimport Items, Output, equal
from skbandit.structures.hypergraph._k_best cimport k_best_derivations


cdef class Forest(Structure):
    """A row of features, and one part, for each edge. An output is a derivation in pre-order.

    The items' topology is a ``Graphs``. With ``distinct``, the k best spell different words.
    """

    cdef readonly bint distinct
    cdef Graphs graphs
    cdef const Graph* graph
    # The probability of each edge given its head, in the order of `graph.incoming`. Sampling
    # and the outside pass need nothing else, so a round takes one exp for each edge.
    cdef Doubles shares
    cdef Doubles by_node
    cdef Ints choices, stack
    cdef Speller speller, other_speller

    def __cinit__(self):
        self.shares, self.by_node, self.choices, self.stack = Doubles(), Doubles(), Ints(), Ints()
        self.speller, self.other_speller = Speller(), Speller()

    def __init__(self, bint distinct=False):
        self.distinct = distinct

    cpdef int bind(self, Items items) except -1:
        self.graphs = graphs_of(items)
        return Structure.bind(self, items)

    cdef int load(self, Py_ssize_t index) except -1 nogil:
        Structure.load(self, index)
        self.graph = self.graphs.at(index)
        self.max_length = self.graph.max_edges
        return 0

    cdef double log_partition(self, const double* scores, double scale) except? -1 nogil:
        # inside[v] = log Σ exp(score(e) + Σ inside[tails of e]) over the edges e into v
        cdef const Graph* graph = self.graph
        cdef double* scaled = self.scaled.reserve(graph.n_edges)
        cdef double* shares = self.shares.reserve(graph.n_edges)
        cdef double* inside = self.by_node.reserve(graph.n_nodes)
        cdef Py_ssize_t node, j, first, stop
        cdef double top, total
        vector.rescale(scaled, scores, scale, graph.n_edges)
        for node in range(graph.n_nodes):
            first, stop = graph.incoming_starts[node], graph.incoming_starts[node + 1]
            top = -INFINITY
            for j in range(first, stop):
                shares[j] = _with_tails(graph, graph.incoming[j], scaled, inside)
                top = max(top, shares[j])
            inside[node] = top
            if top == -INFINITY or stop == first + 1:
                for j in range(first, stop):
                    shares[j] = top > -INFINITY
                continue
            total = 0
            for j in range(first, stop):
                shares[j] = exp(shares[j] - top)
                total += shares[j]
            inside[node] += log(total)
            total = 1 / total
            for j in range(first, stop):
                shares[j] *= total
        return inside[graph.n_nodes - 1] if graph.n_nodes else 0

    cdef int marginals(self, double* out) except -1 nogil:
        # count(e) = count(head of e) · share(e); count(v) = Σ count(e) over the uses of v
        cdef const Graph* graph = self.graph
        cdef double* counts = self.by_node.zeros(graph.n_nodes)
        cdef const double* shares = self.shares.data
        cdef Py_ssize_t node, j, t, edge
        cdef double count
        if graph.n_nodes:
            counts[graph.n_nodes - 1] = 1
        for node in range(graph.n_nodes - 1, -1, -1):
            for j in range(graph.incoming_starts[node], graph.incoming_starts[node + 1]):
                edge = graph.incoming[j]
                count = counts[node] * shares[j]
                out[edge] = count
                for t in range(graph.tail_starts[edge], graph.tail_starts[edge + 1]):
                    counts[graph.tails[t]] += count
        return 0

    cdef Py_ssize_t sample(self, Random* random, int32_t* out) except -1 nogil:
        return self.descend(random, out)

    cdef Py_ssize_t best(self, const double* scores, int32_t* out) except -1 nogil:
        cdef const Graph* graph = self.graph
        cdef double* tops = self.by_node.reserve(graph.n_nodes)
        cdef int32_t* choices = self.choices.reserve(graph.n_nodes)
        cdef Py_ssize_t node, j, choice
        cdef double top, score
        for node in range(graph.n_nodes):
            top, choice = -INFINITY, graph.incoming_starts[node]
            for j in range(graph.incoming_starts[node], graph.incoming_starts[node + 1]):
                score = _with_tails(graph, graph.incoming[j], scores, tops)
                if score > top:
                    top, choice = score, j
            tops[node], choices[node] = top, choice
        if graph.n_nodes and tops[graph.n_nodes - 1] == -INFINITY:
            self.refuse_dead_end()
        return self.descend(NULL, out)

    cdef Py_ssize_t descend(self, Random* random, int32_t* out) except -1 nogil:
        """Derive the goal with edges drawn by their shares or, without `random`, the choices."""
        cdef const Graph* graph = self.graph
        cdef int32_t* stack = self.stack.reserve(graph.max_edges + 1)
        cdef Py_ssize_t node, j, length = 0, depth = graph.n_nodes > 0
        stack[0] = graph.n_nodes - 1
        while depth:
            node = stack[depth - 1]
            if random == NULL:
                j = self.choices.data[node]
            else:
                j = graph.incoming_starts[node]
                j += categorical(
                    random, self.shares.data + j, graph.incoming_starts[node + 1] - j, 1
                )
            out[length] = graph.incoming[j]
            depth = push_tails(graph, out[length], stack, depth - 1)
            length += 1
        return length

    cdef list k_best(self, const double* scores, Py_ssize_t k):
        return k_best_derivations(self.graph, scores, k, self.distinct)

    cdef bint is_output(self, Output output) except -1 nogil:
        return self.speller.is_derivation(self.graph, output)

    cdef bint look_alike(self, Output a, Output b) except -1 nogil:
        cdef Output first, second
        self.speller.spell(self.graph, a, &first)
        self.other_speller.spell(self.graph, b, &second)
        return equal(first, second)


cdef inline double _with_tails(
    const Graph* graph, Py_ssize_t edge, const double* scores, const double* by_node
) noexcept nogil:
    cdef double total = scores[edge]
    cdef Py_ssize_t t
    for t in range(graph.tail_starts[edge], graph.tail_starts[edge + 1]):
        total += by_node[graph.tails[t]]
    return total


cdef class Edges(Structure):
    """A graph's edges without the graph: it scores and adds derivations, but infers nothing."""

    cdef bint is_output(self, Output output) except -1 nogil:
        cdef Py_ssize_t t
        for t in range(output.length):
            if not 0 <= output.data[t] < self.n_rows:
                return False
        return True
