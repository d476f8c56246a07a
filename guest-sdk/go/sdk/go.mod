module skillhost

go 1.21
