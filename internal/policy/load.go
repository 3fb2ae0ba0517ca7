package policy

// Load compiles the built-in rules with those in dir, which may be "".
func Load(dir string) (*Set, error) {
	if dir == "" {
		return Compile(nil)
	}
	sources, err := ReadDir(dir)
	if err != nil {
		return nil, err
	}
	return Compile(sources)
}
