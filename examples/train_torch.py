"""A small PyTorch training job, on the GPU if there is one."""

import torch

import gpuwhy


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    inputs = torch.randn(16384, 256)
    data = torch.utils.data.TensorDataset(inputs, (inputs[:, :8].sum(1) > 0).long())
    loader = torch.utils.data.DataLoader(data, batch_size=256, shuffle=True, num_workers=1)
    model = torch.nn.Sequential(
        torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 2)
    ).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    for epoch in range(5):
        for features, labels in gpuwhy.steps(loader):
            loss = torch.nn.functional.cross_entropy(model(features.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}  loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
