// Assertions whose messages name no ordinary function; the argument chooses which one fails.
#include <cassert>
#include <string>
#include <vector>

template <typename Count> void expect_pair(Count count) { assert(count() == 2); }
static int second(const std::vector<int> &values) { return values[1]; }

int main(int argc, char **argv)
{
	std::string bug = argv[argc - 1];
	if (bug == "template") expect_pair([] { return 1; });
	if (bug == "lambda") [&] { assert(argc > 5); }();
	if (bug == "bounds") return second({7});
}
