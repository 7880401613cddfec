namespace limits {

class Range {
public:
	static int (max)() noexcept { return 9; }
	int (min)() const;
	int operator()(int n) const
	{
		if (n) (void) step(n);
		return (int)(long) n;
	}
};

int (Range::min)() const
{
	return 0;
}

}
