package policy

// Load reads the Rego in dir, which may be "", and makes sure that it compiles.
func Load(dir string) (sources []Source, err error) {
	if dir != "" {
		if sources, err = ReadDir(dir); err != nil {
			return nil, err
		}
	}
	_, err = Compile(sources)
	return sources, err
}
