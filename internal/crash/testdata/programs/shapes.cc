// Bugs whose frames carry C++ names; the argument chooses which one runs.
#include <cassert>
#include <string>
#include <vector>

namespace geo {
template <typename T> struct Grid {
	std::vector<T> cells = std::vector<T>(4);
	T operator()(int index) const { return cells[index]; }
	T checked(int index) const { return cells.at(index); }
	void resize(int size) { assert(size > 0); }
};

namespace {
void release(int *corners) { delete corners; }
} // namespace
} // namespace geo

int main(int argc, char **argv)
{
	std::string bug = argv[argc - 1];
	geo::Grid<long> grid;
	if (bug == "index") return grid(4);
	if (bug == "throw") return grid.checked(9);
	if (bug == "assert") grid.resize(0);
	if (bug == "mismatch") geo::release(new int[4]);
}
