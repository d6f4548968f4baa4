package env

// A Keeper is a File that can stay readable without a descriptor.
type Keeper interface {
	// Keep is the function of that name.
	Keep() File
}

// Keep takes over a file that is open for reading, and will be held for long among many
// others. The result too stays readable if the file is removed. Once the process runs short
// of descriptors it takes none, where the system allows. The file must no longer grow.
func Keep(file File) File {
	if keeper, ok := file.(Keeper); ok {
		return keeper.Keep()
	}
	return file
}
