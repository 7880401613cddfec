#ifndef CLASSES_H
#define CLASSES_H
namespace outer {
namespace {
int hidden() { return 1'000; }
}

template <typename T>
class Box : public Base {
public:
	Box() : size_{0}, data_{nullptr} {
	}
	T get(int i) const { return data_[i]; }
	T get(const char *key = R"x(})")x") const;
	bool operator==(const Box &other) const { return true; }
private:
	int size_;
	T *data_;
};

template <typename T>
T Box<T>::get(const char *key) const
try {
	return [&] { return T{}; }();
} catch (...) {
	throw;
}

Pool::~Pool() {}
int Pool::count = 0;
using Boxes = Box<int>;
enum class Colour { red };
}
#endif
