module hongbao.invalid/hongbao

go 1.24
