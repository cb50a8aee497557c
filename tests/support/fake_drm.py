"""Writes simulated sysfs and procfs trees, in the layout of the real captures."""

import os


class FakeDrm:
    def __init__(self, folder):
        self.sysfs, self.procfs = folder / "sys", folder / "proc"
        self.count = 0
        for root in (self.sysfs, self.procfs):
            root.mkdir(exist_ok=True)

    def write(self, root, files):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(".draft")
            draft.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
            draft.replace(path)

    def card(self, driver, bus, **files):
        """In a file's name, __ stands for a slash. Returns the device's folder."""
        number, self.count = self.count, self.count + 1
        pci_id = "1002:73BF" if driver == "amdgpu" else "8086:FFFE"
        uevent = f"DRIVER={driver}\nPCI_ID={pci_id}\nPCI_SLOT_NAME=0000:{bus:02x}:00.0"
        device = self.sysfs / f"class/drm/card{number}/device"
        self.write(device, {"uevent": uevent} | {k.replace("__", "/"): v for k, v in files.items()})
        self.write(self.sysfs, {f"class/drm/renderD{128 + number}/device/uevent": uevent})
        return device

    def amd(self, bus, **files):
        idle = {"gpu_busy_percent": 0, "mem_info_vram_used": 0, "mem_info_vram_total": 16 << 30}
        return self.card("amdgpu", bus, **(idle | files))

    def kfd_node(self, number, bus, unique_id, partition=0):
        properties = f"simd_count 152\nlocation_id {bus << 8 | partition}\ndomain 0\n"
        properties += f"drm_render_minor {200 + number}\nunique_id {unique_id}"
        node = self.sysfs / f"class/kfd/kfd/topology/nodes/{number}"
        self.write(node, {"properties": properties, "gpu_id": 1000 + number})

    def kfd_memory(self, pid, node, size):
        self.write(self.sysfs, {f"class/kfd/kfd/proc/{pid}/vram_{1000 + node}": size})

    def open(self, pid, fd, node, fdinfo=""):
        self.write(self.procfs, {f"{pid}/fdinfo/{fd}": fdinfo})
        link = self.procfs / f"{pid}/fd/{fd}"
        link.parent.mkdir(exist_ok=True)
        if not link.is_symlink():
            os.symlink(f"/dev/{node}", link)

    def options(self):
        return ["--sysfs", self.sysfs, "--procfs", self.procfs]
