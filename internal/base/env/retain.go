package env

// A Keeper is a File that can stay readable without a descriptor.
type Keeper interface {
	// Keep implements the package's function Keep for this file.
	Keep() File
}

// Keep takes ownership of a file that is open for reading and will stay open for long, among many
// others. Like any open file, the result stays readable if the file is removed. If the process is
// short of file descriptors, the result is a memory mapping that needs none, where the system
// allows. The file must no longer grow.
func Keep(file File) File {
	if keeper, ok := file.(Keeper); ok {
		return keeper.Keep()
	}
	return file
}
