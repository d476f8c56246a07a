module subnet_info

go 1.21

require skillhost v1.0.0

replace skillhost => ./skillhost-sdk
