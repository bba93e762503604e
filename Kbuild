# SPDX-License-Identifier: GPL-2.0-or-later
obj-m := loadshare.o
loadshare-y := $(addprefix kmod/,main.o crew.o escort.o gang.o gang_netlink.o judge.o \
	netlink.o settings.o state.o sysfs.o)
